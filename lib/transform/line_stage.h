#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/wait.h"
#include "stream/record.h"

namespace binlog {

// A command that writes lines to stdout for each line that it reads.
struct LineStage {
  // Appends whole lines. If it throws, what it appended is taken back.
  std::function<void(const Record&, Buffer&)> apply;
  // Runs, after a flush, when the input has nothing ready; returns how soon to run again.
  std::function<Duration()> idle = [] { return kForever; };

  // Throws Error naming file and line, having written all that came before that line.
  void run(const std::vector<std::string>& files) const;
};

}  // namespace binlog
