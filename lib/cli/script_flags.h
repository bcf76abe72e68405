#pragma once

#include "cli/command.h"
#include "transform/lua/script_limits.h"

namespace binlog {

// --lua-time and --lua-memory, for each command that runs scripts.
void add_script_limits(Command& command, ScriptLimits& limits);

}  // namespace binlog
