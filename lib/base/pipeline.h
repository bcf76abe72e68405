#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"

namespace binlog {

// A user's shell command, run by `bash -o pipefail` in a process group of its own, with this
// package's commands in its PATH. No message quotes the command: it may hold a password.
class Pipeline {
 public:
  struct Outcome {
    int status = 0;
    // Of a failure: "stage 2 of 3 (binlog-filter) was killed by SIGKILL".
    std::string failure;
    // A stage was called wrongly or not found: a second try will do no better.
    bool is_misuse = false;
    // The stage that failed first said "try again later".
    bool is_transient = false;
  };

  // How often tend() wants to be called.
  static constexpr Duration kTendInterval{250};

  // Throws UsageError unless bash can parse `command`.
  static void check_syntax(const std::string& command);

  Pipeline(const std::string& command, ProcessOptions options);

  Process& shell() { return shell_; }

  // Ends the stages whose reader has gone, which an idle one would find out only at its next
  // write. So one stage's death ends the pipeline.
  void tend();
  // Sends SIGTERM to the head of the pipeline alone, so that the rest drain behind it. It may be
  // called again and again: the head is signalled once, as soon as it exists.
  void stop_head();

  // Empty until the shell has ended. Kills what the shell left behind.
  const std::optional<Outcome>& outcome();

 private:
  Outcome judge(int status);

  std::vector<std::string> names_;
  FileDescriptor statuses_;  // Where the shell leaves PIPESTATUS.
  Process shell_;
  Clock::time_point next_tending_;
  std::map<pid_t, int> ticks_without_reader_;
  bool head_was_signalled_ = false;
  std::optional<Outcome> outcome_;
};

// The program of each stage in the last pipeline of `command`; empty where that is not plain to
// see. This only labels messages, so it does without a whole shell parser.
std::vector<std::string> stage_names(std::string_view command);

}  // namespace binlog
