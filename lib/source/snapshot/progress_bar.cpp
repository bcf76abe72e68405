#include "source/snapshot/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "base/time.h"

namespace binlog {

void ProgressBar::count(uint64_t more_rows) {
  if (rows_ == 0 && Clock::now() - start_ > std::chrono::seconds{1}) start_ = Clock::now();
  rows_ += more_rows;
}

double ProgressBar::rows_per_second() const {
  const std::chrono::duration<double> taken = Clock::now() - start_;
  return static_cast<double>(rows_) / std::max(taken.count(), 0.001);
}

void ProgressBar::draw(const TableName& table, uint64_t rows, uint64_t estimated_rows,
                       size_t more_tables) {
  constexpr Duration kRedraw{100};
  constexpr size_t kWidth = 20;
  if (!is_shown_ || rows_ == 0 || Clock::now() - drawn_ < kRedraw) return;
  drawn_ = Clock::now();
  const uint64_t total = std::max(estimated_rows, rows + 1);
  const std::chrono::seconds left{
      1 + static_cast<int64_t>(static_cast<double>(total - rows) / rows_per_second())};
  const std::string text = fmt::format(
      "[{:<{}}] {:2}% ETA {}, {} rows, {:.0f}/s, {}{}", std::string(rows * kWidth / total, '#'),
      kWidth, rows * 100 / total, format_duration(left), rows, rows_per_second(),
      excerpt(table.text()), more_tables > 0 ? fmt::format(" and {} more", more_tables) : "");
  // Without wrapping, and with the cursor left at the start, where a message then covers it.
  std::fputs(("\x1b[?7l" + text + "\x1b[K\x1b[?7h\r").c_str(), stderr);
  is_drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(is_drawn_, false)) std::fputs("\x1b[K", stderr);
}

void ProgressBar::finish() {
  if (is_drawn_) {
    clear();
    log_notice(fmt::format("rows copied: {}, at {:.0f}/s", rows_, rows_per_second()));
  }
  rows_ = 0;
}

}  // namespace binlog
