#pragma once

#include <atomic>
#include <string_view>

#include "base/wait.h"

struct lua_State;

namespace binlog {

// While it lives, stops the script on `thread` with a Lua error once it has used `limit` of
// processor time. A timer does the counting: a permanent hook would halve a script's speed.
// Where no hook runs, as inside string.find, it ends the process a second later.
// All scripts of a process run on one thread, one at a time.
class Watchdog {
 public:
  Watchdog(lua_State* thread, Duration limit, std::string_view script);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // The timer cannot tell which coroutine runs, so each looks for itself.
  static void watch_coroutine(lua_State* coroutine);

  bool has_expired() const { return ticks_left_ < 0; }

 private:
  static void start_timer();
  static void on_tick(int signal);

  lua_State* thread_;
  std::string_view script_;
  std::atomic<int64_t> ticks_left_;
};

}  // namespace binlog
