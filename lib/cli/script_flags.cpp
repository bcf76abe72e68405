#include "cli/script_flags.h"

#include "base/text.h"

namespace binlog {

void add_script_limits(Command& command, ScriptLimits& limits) {
  command.option("--lua-time DURATION", limits.time, "The processor time of a script, for one row");
  const auto take_size = [&limits](const std::string& text) { limits.memory = parse_size(text); };
  command.option("--lua-memory SIZE", take_size, "The memory that scripts may hold")
      .shows_default(format_size(limits.memory));
}

}  // namespace binlog
