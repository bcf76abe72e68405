#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/wait.h"
#include "stream/line_writer.h"
#include "stream/record.h"

namespace binlog {

// A command that writes lines to stdout for each line that it reads.
class LineStage {
 public:
  using Step = std::function<void(const Record&, Buffer&)>;

  // Appends whole lines. If it throws, what it appended is taken back.
  Step apply;
  // Runs when the input has nothing ready; returns how soon to run again.
  std::function<Duration()> idle = [] { return kForever; };

  // Runs at the end of an input that is whole.
  std::function<void()> finish = [] {};

  // Passes what `apply` appends through another step.
  void then(Step next);

  // Throws Error naming file and line, having written all that came before that line.
  void run(const std::vector<std::string>& files);

  // For a step that has more to write than memory should hold, and for `idle` and `finish`:
  // append whole lines, and then keep them.
  Buffer& output() { return out_.buffer(); }
  void keep_output();

 private:
  LineWriter out_;
  size_t kept_size_ = 0;
};

}  // namespace binlog
