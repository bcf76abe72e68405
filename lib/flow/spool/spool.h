#pragma once

#include <cstdint>
#include <string>

#include "base/wait.h"

namespace binlog {

struct SpoolOptions {
  std::string folder;
  std::string command;
  uint64_t max_size = 0;  // No limit.
  // After the end of the input: how long a command that keeps failing is started again.
  Duration retry_for{30'000};
};

// binlog-spool: stores stdin, passes its marks to stdout, and feeds the command from the store.
void spool(const SpoolOptions& options);

}  // namespace binlog
