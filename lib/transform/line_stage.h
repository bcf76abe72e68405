#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/wait.h"
#include "stream/record.h"

namespace binlog {

// A command that writes lines to stdout for each line that it reads.
struct LineStage {
  using Step = std::function<void(const Record&, Buffer&)>;

  // Appends whole lines. If it throws, what it appended is taken back.
  Step apply;
  // Runs, after a flush, when the input has nothing ready; returns how soon to run again.
  std::function<Duration()> idle = [] { return kForever; };

  // Passes what `apply` appends through another step.
  void then(Step next);

  // Throws Error naming file and line, having written all that came before that line.
  void run(const std::vector<std::string>& files) const;
};

}  // namespace binlog
