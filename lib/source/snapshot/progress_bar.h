#pragma once

#include <cstdint>

#include "base/wait.h"
#include "schema/table_name.h"

namespace binlog {

// One line on stderr that is drawn over and over: the table, its rows, the rate and the time left.
class ProgressBar {
 public:
  explicit ProgressBar(bool is_shown) : is_shown_{is_shown} {}
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  bool is_shown() const { return is_shown_; }
  void count(uint64_t more_rows);
  void draw(const TableName& table, uint64_t rows, uint64_t estimated_rows, size_t more_tables);
  // When there is nothing more to copy.
  void finish();

 private:
  void clear();
  double rows_per_second() const;

  bool is_shown_;
  bool is_drawn_ = false;
  uint64_t rows_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace binlog
