#pragma once

#include <list>
#include <string>
#include <vector>

#include "cli/flag.h"

namespace binlog {

// Hands each flag its values, in the order in which the flags were defined. Throws UsageError.
void parse_flags(const std::list<Flag>& flags, std::vector<std::string> arguments);

}  // namespace binlog
