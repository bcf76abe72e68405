#pragma once

#include <algorithm>
#include <utility>

#include "base/wait.h"

namespace binlog {

// Pauses between attempts, doubling from `first` to `longest`.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_{first}, longest_{longest}, next_{first} {}

  Duration next() { return std::exchange(next_, std::min(2 * next_, longest_)); }
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace binlog
