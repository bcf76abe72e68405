#pragma once

#include <string>

#include "sink/sql/target.h"
#include "stream/record.h"

namespace binlog {

// Two-way sync by otter's table retl.retl_mark. Each transaction that the sink writes starts by
// putting the channel's number in a row of it, and the sink of the other direction leaves out the
// transactions that start so.
class SyncChannel {
 public:
  explicit SyncChannel(SqlTarget& target);

  // Takes each line of the database retl, which is never forwarded. False for any other line.
  bool take_mark(const Record& record);
  // Whether the row's transaction came through this channel, or asks to stay where it was made.
  bool holds_back(const Record& row) const;

  void forget_connection() { is_open_ = has_table_ = false; }
  // Before the first row of a transaction, and before its commit.
  void open();
  void close();

 private:
  void write_mark(uint64_t channel);

  SqlTarget& target_;
  uint64_t number_;
  std::string marked_transaction_;
  bool is_marked_as_local_ = false;
  bool has_table_ = false;
  bool is_open_ = false;
};

}  // namespace binlog
