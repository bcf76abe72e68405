#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"

namespace binlog {

// `shell` is bash, zsh or fish.
std::string completion_script(const Command& command, std::string_view shell);

}  // namespace binlog
