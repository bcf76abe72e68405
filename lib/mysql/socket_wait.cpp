#include "mysql/socket_wait.h"

#include <mysql.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace binlog {
namespace {

// The library's hook takes no context.
thread_local SocketWait* current_wait = nullptr;

}  // namespace

void SocketWait::install(st_mysql* handle) {
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, &SocketWait::on_blocked);
}

SocketWait::SocketWait(Duration timeout, bool is_interruptible, const IdleAction* idle)
    : timeout_{timeout},
      is_interruptible_{is_interruptible},
      idle_{idle},
      outer_{std::exchange(current_wait, this)} {}

SocketWait::~SocketWait() { current_wait = outer_; }

void SocketWait::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

int SocketWait::on_blocked(int fd, char is_read, int /*timeout_ms*/) noexcept {
  SocketWait* const self = current_wait;
  try {
    if (self != nullptr && !self->failure_ && self->wait(fd, is_read != 0)) return 1;
  } catch (...) {
    self->failure_ = std::current_exception();
  }
  errno = ETIMEDOUT;
  return 0;
}

bool SocketWait::wait(int fd, bool is_read) {
  pollfd wanted{fd, static_cast<short>(is_read && !is_sending_ ? POLLIN : POLLOUT), 0};
  const Clock::time_point deadline = Clock::now() + timeout_;
  while (!timed_out_) {
    if (is_interruptible_ && stop_requested()) throw Interrupted{};
    const Duration patience = idle_ != nullptr && *idle_ ? (*idle_)() : kForever;
    if (wait_for_any({&wanted, 1}, std::min(patience, time_until(deadline)))) return true;
    timed_out_ = Clock::now() >= deadline;
  }
  return false;
}

}  // namespace binlog
