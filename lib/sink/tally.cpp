#include "sink/tally.h"

#include <fmt/core.h>

#include <cstdio>

namespace binlog {

Tally::~Tally() {
  if (is_drawn_) std::fputs("\n", stderr);
}

void Tally::show(bool is_idle) {
  if (!is_shown_ || (!is_idle && Clock::now() < next_showing_)) return;
  const Clock::time_point now = Clock::now();
  next_showing_ = now + Duration{200};
  const std::chrono::duration<double> elapsed = now - start_;
  std::string line = fmt::format("{} rows, {:.0f} a second", delivered,
                                 static_cast<double>(delivered) / elapsed.count());
  if (skipped > 0) line += fmt::format(", {} skipped", skipped);
  if (refused > 0) line += fmt::format(", {} refused", refused);
  if (!position.empty()) line += ", at " + position;
  // The cursor rests at the start, so that a warning writes over the line and not after it.
  std::fputs(fmt::format("{:<72}\r", line).c_str(), stderr);
  is_drawn_ = true;
}

}  // namespace binlog
