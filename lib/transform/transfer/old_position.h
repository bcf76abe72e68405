#pragma once

#include <optional>
#include <string>

#include "stream/position.h"

namespace binlog {

// Where go-mysql-transfer stopped, from the bbolt database in its `data_dir`, which is only read.
// Empty if there is none, or it holds no position. Throws Error if it is damaged, and
// TransientError while go-mysql-transfer runs.
std::optional<FilePosition> read_old_position(const std::string& data_dir);

}  // namespace binlog
