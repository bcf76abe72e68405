#pragma once

#include <poll.h>

#include <chrono>
#include <span>

namespace binlog {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::milliseconds;
inline constexpr Duration kForever = std::chrono::hours{24 * 365 * 100};

// The time left, rounded up; zero once it has passed.
Duration time_until(Clock::time_point deadline);

// SIGINT and SIGTERM then ask for a stop, and a second one ends the process. SIGPIPE is
// ignored, so that a broken socket is an error to report.
void install_signal_handlers();
bool stop_requested();

// From now on every wait also watches stdout, and ends the process when its reader has gone.
void exit_on_closed_output();
// Ends the process silently, as SIGPIPE does.
[[noreturn]] void exit_as_broken_pipe();

// These return false at the timeout, and also early when a signal arrives: a caller that waits
// in a loop looks at stop_requested() each time round. A stop request wakes one wait only, so a
// stage can go on waiting while it drains.
bool wait_for_any(std::span<pollfd> descriptors, Duration timeout);
bool wait_readable(int fd, Duration timeout);

// Returns false, at once, if a stop has been requested.
bool pause_for(Duration duration);

}  // namespace binlog
