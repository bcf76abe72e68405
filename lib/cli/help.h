#pragma once

#include <string>

#include "cli/command.h"

namespace binlog {

// `path` is how the command is called: "binlog-ckpt run".
std::string help_text(const Command& command, const std::string& path);

}  // namespace binlog
