#pragma once

#include <cstdint>

#include "base/wait.h"

namespace binlog {

struct ScriptLimits {
  Duration time = std::chrono::seconds{10};  // Processor time, for one row.
  uint64_t memory = 512 << 20;
};

}  // namespace binlog
