#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/wait.h"

namespace binlog {

struct ProcessOptions {
  enum class Stream : uint8_t { kInherit, kPipe, kNull, kStderr };

  Stream input = Stream::kInherit;
  Stream output = Stream::kInherit;
  bool discards_errors = false;
  // The child and what it starts form a process group, which the kernel kills when this process
  // dies, even of SIGKILL. Such a group gets no Ctrl-C and cannot read the terminal.
  bool own_group = false;
  // Changes to this process's environment; an empty value removes the name.
  std::map<std::string, std::optional<std::string>> environment;
  // Descriptors that stay open in the child, under the same numbers.
  std::vector<int> inherited;
};

// A child process. Destruction kills it, with its group if it has one, and reaps it.
class Process {
 public:
  // argv[0] is looked for in PATH. Throws Error if it cannot be started.
  explicit Process(const std::vector<std::string>& argv, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  // This side of each kPipe; they block. Close input() to end the child's input.
  FileDescriptor& input() { return input_; }
  FileDescriptor& output() { return output_; }
  // Readable once the child has ended: for wait_for_any().
  int exit_fd() const { return exit_fd_.get(); }

  // As a shell gives it: 128 + N after signal N. Empty while the child runs.
  std::optional<int> status();
  // Waits through stop requests too.
  int wait();

  // To the child alone.
  void signal(int number);
  // Kills the child and all that it started. For a group, returns whether every process of it
  // was gone within `patience`.
  bool kill(Duration patience = Duration{5000});

 private:
  pid_t pid_ = -1;
  FileDescriptor input_;
  FileDescriptor output_;
  FileDescriptor exit_fd_;
  FileDescriptor lifeline_;  // Of a group: the write end of a pipe that all its processes hold.
  std::optional<int> status_;
};

// The processes that `parent` started and has not reaped, oldest first.
std::vector<pid_t> children_of(pid_t parent);

// "exited with status 3", "was killed by SIGKILL".
std::string describe_status(int status);

// The path of another command of this package: beside this one if it is there, else just `name`.
std::string sibling_command(const std::string& name);
// PATH, with the folder of this command at its end.
std::string path_with_siblings();

// `text` as one word of a shell command.
std::string shell_quote(std::string_view text);

}  // namespace binlog
