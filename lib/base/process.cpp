#include "base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace binlog {
namespace {

struct PipeEnds {
  FileDescriptor read{-1};
  FileDescriptor write{-1};
};

PipeEnds make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("create a pipe");
  return {FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
}

// The ends of one standard stream; the child's is left empty if it is inherited.
PipeEnds make_stream(ProcessOptions::Stream kind) {
  using enum ProcessOptions::Stream;
  if (kind == kPipe) return make_pipe();
  if (kind == kNull) return {open_file("/dev/null", O_RDONLY), open_file("/dev/null", O_WRONLY)};
  if (kind == kStderr) return {.write = FileDescriptor{fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)}};
  return {};
}

std::vector<std::string> changed_environment(const ProcessOptions& options) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name{*entry, std::strcspn(*entry, "=")};
    if (!options.environment.contains(name)) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : options.environment) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Runs in the child. The kernel signals the owner of an O_ASYNC pipe when its last writer goes,
// so no watchdog process is needed, and none can be killed along with the parent.
bool start_group_that_dies_with(int lifeline) {
  const int kept = fcntl(lifeline, F_DUPFD, 100);  // Clear of the numbers that scripts redirect.
  return kept >= 0 && setpgid(0, 0) == 0 && fcntl(kept, F_SETOWN, -getpid()) == 0 &&
         fcntl(kept, F_SETSIG, SIGKILL) == 0 && fcntl(kept, F_SETFL, O_ASYNC) == 0;
}

// Reaches those too that have left the process group, as `timeout` does.
void kill_tree(pid_t root) {
  const std::vector<pid_t> children = children_of(root);
  ::kill(root, SIGKILL);
  for (const pid_t child : children) kill_tree(child);
}

std::filesystem::path own_folder() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
}

}  // namespace

Process::Process(const std::vector<std::string>& argv, const ProcessOptions& options) {
  using enum ProcessOptions::Stream;
  const std::vector<std::string> environment = changed_environment(options);
  const std::vector<char*> argument_list = c_strings(argv);
  const std::vector<char*> environment_list = c_strings(environment);
  PipeEnds in = make_stream(options.input);
  PipeEnds out = make_stream(options.output);
  const PipeEnds errors = make_stream(options.discards_errors ? kNull : kInherit);
  PipeEnds lifeline = make_stream(options.own_group ? kPipe : kInherit);
  PipeEnds failure = make_pipe();

  pid_ = fork();
  if (pid_ < 0) throw_errno("start " + argv.at(0));
  if (pid_ == 0) {
    std::signal(SIGPIPE, SIG_DFL);
    if (in.read) dup2(in.read.get(), STDIN_FILENO);
    if (out.write) dup2(out.write.get(), STDOUT_FILENO);
    if (errors.write) dup2(errors.write.get(), STDERR_FILENO);
    for (const int fd : options.inherited) fcntl(fd, F_SETFD, 0);
    if (!options.own_group || start_group_that_dies_with(lifeline.read.get())) {
      execvpe(argument_list[0], argument_list.data(), environment_list.data());
    }
    const char cause = static_cast<char>(errno);
    _exit(write(failure.write.get(), &cause, 1) == 1 ? 127 : 126);
  }

  failure.write.close();
  char cause = 0;
  if (read_some(failure.read.get(), &cause, 1, "a child's report") == 0) {
    exit_fd_ = FileDescriptor{static_cast<int>(syscall(SYS_pidfd_open, pid_, 0))};
    cause = static_cast<char>(errno);
  }
  if (!exit_fd_) {
    kill_tree(pid_);
    waitpid(pid_, nullptr, 0);
    errno = static_cast<unsigned char>(cause);
    throw_errno("start " + argv[0], "check that it is installed and in PATH");
  }
  if (options.input == kPipe) input_ = std::move(in.write);
  if (options.output == kPipe) output_ = std::move(out.read);
  lifeline_ = std::move(lifeline.write);
}

Process::~Process() {
  kill();
  waitpid(pid_, nullptr, 0);
}

// The child stays a zombie until destruction, so that its id, and its group's, is not given to
// another process while signals may still be sent to it.
std::optional<int> Process::status() {
  siginfo_t info{};
  if (!status_ && waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
      info.si_pid != 0) {
    status_ = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
  }
  return status_;
}

int Process::wait() {
  while (true) {
    if (const std::optional<int> ended = status()) return *ended;
    wait_readable(exit_fd(), kForever);
  }
}

void Process::signal(int number) { ::kill(pid_, number); }

bool Process::kill(Duration patience) {
  kill_tree(pid_);
  if (!lifeline_) return true;
  ::kill(-pid_, SIGKILL);
  const Clock::time_point deadline = Clock::now() + patience;
  pollfd no_readers{lifeline_.get(), 0, 0};
  while (poll(&no_readers, 1, static_cast<int>(time_until(deadline).count())) < 0) {
    if (errno != EINTR) break;
  }
  lifeline_.close();
  return no_readers.revents != 0;
}

std::vector<pid_t> children_of(pid_t parent) {
  const std::string path = fmt::format("/proc/{0}/task/{0}/children", parent);
  const FileDescriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  char block[4096];
  for (ssize_t count = 0; file && (count = read(file.get(), block, sizeof block)) > 0;) {
    text.append(block, static_cast<size_t>(count));
  }
  std::vector<pid_t> children;
  for (const std::string_view word : split(text, ' ')) {
    if (const auto child = parse_integer<pid_t>(word)) children.push_back(*child);
  }
  return children;
}

std::string describe_status(int status) {
  const char* signal = status > 128 ? sigabbrev_np(status - 128) : nullptr;
  return signal != nullptr ? fmt::format("was killed by SIG{}", signal)
                           : fmt::format("exited with status {}", status);
}

std::string sibling_command(const std::string& name) {
  const std::string path = own_folder() / name;
  return access(path.c_str(), X_OK) == 0 ? path : name;
}

std::string path_with_siblings() {
  const char* path = std::getenv("PATH");
  return fmt::format("{}:{}", path != nullptr ? path : "/usr/local/bin:/usr/bin:/bin",
                     own_folder().string());
}

std::string shell_quote(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) c == '\'' ? quoted += "'\\''" : quoted += c;
  return quoted + "'";
}

}  // namespace binlog
