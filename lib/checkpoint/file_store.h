#pragma once

#include "checkpoint/store.h"

namespace binlog {

// A checkpoint in the file `path`, with its locks in `path`.lock and `path`.gate.
std::unique_ptr<CheckpointStore> open_file_store(const std::string& path);

}  // namespace binlog
