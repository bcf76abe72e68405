#include "base/wait.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <vector>

#include "base/error.h"

namespace binlog {
namespace {

std::atomic<bool> stop_was_requested{false};
int stop_wakeup_fd = -1;  // Closes the gap between a look at the flag and the wait after it.
int watched_output_fd = -1;

[[noreturn]] void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(128 + signal);
}

void request_stop(int signal) {
  // `timeout` and service managers signal a process and then its group: that is one request.
  static std::atomic<Clock::time_point> first_request;
  if (!stop_was_requested.exchange(true)) first_request = Clock::now();
  if (Clock::now() - first_request.load() > Duration{500}) die_of(signal);
  const int interrupted_errno = errno;
  eventfd_write(stop_wakeup_fd, 1);
  errno = interrupted_errno;
}

}  // namespace

Duration time_until(Clock::time_point deadline) {
  return std::max(Duration{0}, std::chrono::ceil<Duration>(deadline - Clock::now()));
}

void install_signal_handlers() {
  stop_wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (stop_wakeup_fd < 0) throw_errno("create an eventfd");
  struct sigaction action {};
  action.sa_handler = request_stop;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

bool stop_requested() { return stop_was_requested.load(std::memory_order_relaxed); }

void exit_on_closed_output() { watched_output_fd = STDOUT_FILENO; }

void exit_as_broken_pipe() { die_of(SIGPIPE); }

bool wait_for_any(std::span<pollfd> descriptors, Duration timeout) {
  thread_local std::vector<pollfd> all;
  all.assign({{watched_output_fd, 0, 0}, {stop_wakeup_fd, POLLIN, 0}});
  for (const pollfd& wanted : descriptors) all.push_back({wanted.fd, wanted.events, 0});
  const int milliseconds = static_cast<int>(std::clamp<int64_t>(timeout.count(), 0, INT_MAX));
  if (poll(all.data(), all.size(), milliseconds) < 0 && errno != EINTR) throw_errno("poll");

  if ((all[0].revents & (POLLERR | POLLHUP)) != 0) exit_as_broken_pipe();
  if (eventfd_t count = 0; all[1].revents != 0) eventfd_read(stop_wakeup_fd, &count);
  std::copy(all.begin() + 2, all.end(), descriptors.begin());
  return std::any_of(descriptors.begin(), descriptors.end(),
                     [](const pollfd& one) { return one.revents != 0; });
}

bool wait_readable(int fd, Duration timeout) {
  pollfd wanted{fd, POLLIN, 0};
  return wait_for_any({&wanted, 1}, timeout);
}

bool pause_for(Duration duration) {
  const Clock::time_point deadline = Clock::now() + duration;
  while (!stop_requested() && Clock::now() < deadline) wait_for_any({}, time_until(deadline));
  return !stop_requested();
}

}  // namespace binlog
