#include "transform/lua/watchdog.h"

#include <lua.hpp>
#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <mutex>

#include "base/error.h"
#include "base/log.h"

namespace binlog {
namespace {

constexpr Duration kTick{50};
constexpr int64_t kGraceTicks = std::chrono::seconds{1} / kTick;

std::atomic<Watchdog*> current_watchdog;

// It then fires at each instruction, so that no pcall can hold the error back.
void stop_if_expired(lua_State* lua, lua_Debug* /*event*/) {
  const Watchdog* watchdog = current_watchdog;
  if (watchdog == nullptr || !watchdog->has_expired()) return;
  lua_sethook(lua, stop_if_expired, LUA_MASKCOUNT, 1);
  luaL_error(lua, "out of time");
}

iovec as_iovec(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

}  // namespace

Watchdog::Watchdog(lua_State* thread, Duration limit, std::string_view script)
    : thread_{thread}, script_{script}, ticks_left_{(limit + kTick - Duration{1}) / kTick} {
  static std::once_flag started;
  std::call_once(started, start_timer);
  current_watchdog.store(this, std::memory_order_release);
}

Watchdog::~Watchdog() {
  current_watchdog.store(nullptr, std::memory_order_release);
  if (has_expired()) lua_sethook(thread_, nullptr, 0, 0);
}

void Watchdog::watch_coroutine(lua_State* coroutine) {
  lua_sethook(coroutine, stop_if_expired, LUA_MASKCOUNT, 10'000);
}

void Watchdog::start_timer() {
  struct sigaction action {};
  action.sa_handler = on_tick;
  action.sa_flags = SA_RESTART;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGVTALRM;
  event._sigev_un._tid = gettid();
  constexpr timespec kPeriod{0, std::chrono::nanoseconds{kTick}.count()};
  constexpr itimerspec kSchedule{kPeriod, kPeriod};
  timer_t timer{};
  if (sigaction(SIGVTALRM, &action, nullptr) != 0 ||
      timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
      timer_settime(timer, 0, &kSchedule, nullptr) != 0) {
    throw_errno("start the timer that limits scripts");
  }
}

void Watchdog::on_tick(int /*signal*/) {
  Watchdog* self = current_watchdog;
  if (self == nullptr || --self->ticks_left_ >= 0) return;
  // Lua allows this one call from a signal handler.
  lua_sethook(self->thread_, stop_if_expired, LUA_MASKCOUNT, 1);
  if (self->ticks_left_ >= -kGraceTicks) return;
  const iovec message[] = {
      as_iovec(program_name()), as_iovec(": "), as_iovec(self->script_),
      as_iovec(
          ": the script ran out of time where Lua cannot be interrupted\n"
          "hint: look for a pattern that backtracks, or a loop in __gc or an error handler\n")};
  [[maybe_unused]] const ssize_t written = writev(STDERR_FILENO, message, std::size(message));
  _exit(1);
}

}  // namespace binlog
