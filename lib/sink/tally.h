#pragma once

#include <cstdint>
#include <string>

#include "base/wait.h"

namespace binlog {

// Counts a sink's rows, and on request keeps them shown on one line of stderr.
class Tally {
 public:
  explicit Tally(bool is_shown) : is_shown_{is_shown} {}
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally();

  uint64_t delivered = 0;
  uint64_t skipped = 0;
  uint64_t refused = 0;
  std::string position;

  // A few times a second at most, unless the input is idle.
  void show(bool is_idle);

 private:
  bool is_shown_;
  bool is_drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_showing_ = start_;
};

}  // namespace binlog
