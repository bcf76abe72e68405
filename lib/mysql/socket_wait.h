#pragma once

#include <exception>
#include <functional>

#include "base/error.h"
#include "base/wait.h"

struct st_mysql;

namespace binlog {

// A stop was requested while an interruptible connection waited. The connection is unusable.
class Interrupted : public Error {
 public:
  Interrupted() : Error{"stopped by a signal"} {}
};

// Does Connector/C's waiting for it, since only it knows when its buffers are empty. That gives
// an exact "idle", a deadline, and an end to the wait on a signal or a closed stdout.
class SocketWait {
 public:
  // Runs when nothing is ready, and returns how long to wait before running it again.
  using IdleAction = std::function<Duration()>;

  static void install(st_mysql* handle);

  // Serves this thread's calls into Connector/C for as long as it lives.
  SocketWait(Duration timeout, bool is_interruptible, const IdleAction* idle = nullptr);
  SocketWait(const SocketWait&) = delete;
  SocketWait& operator=(const SocketWait&) = delete;
  ~SocketWait();

  // When a TLS write would block, the library asks to wait for input, which will not come.
  void set_sending(bool is_sending) { is_sending_ = is_sending; }

  // After a call that failed: throws Interrupted, or what the idle action threw, if that was why.
  void rethrow() const;
  bool timed_out() const { return timed_out_; }

 private:
  static int on_blocked(int fd, char is_read, int timeout_ms) noexcept;
  bool wait(int fd, bool is_read);

  Duration timeout_;
  bool is_interruptible_;
  const IdleAction* idle_;
  SocketWait* outer_;
  std::exception_ptr failure_;
  bool is_sending_ = false;
  bool timed_out_ = false;
};

}  // namespace binlog
