#pragma once

#include <string>
#include <utility>
#include <vector>

#include "decode/event_payload.h"
#include "decode/event_query.h"
#include "source/event_source.h"
#include "source/transaction.h"

namespace binlog {

// Gathers events into whole transactions, without the rows that were rolled back.
class TransactionReader {
 public:
  enum class Holds : uint8_t { kStatements, kRows, kRowsAndTheirSql };

  static Holds holding_rows(bool with_sql) {
    return with_sql ? Holds::kRowsAndTheirSql : Holds::kRows;
  }

  TransactionReader(EventSource& source, Holds holds) : source_{source}, holds_{holds} {}

  // Null at the end of the source. It lasts until the next call.
  Transaction* next();

 private:
  // These return true once the transaction is whole.
  bool take(const Event& event);
  bool take_query(const Event& event);
  bool take_rows(const Event& event);
  bool take_payload(const Event& event);
  bool take_framing(const Event& event);
  bool refuse(const Event& event, std::string fault);
  bool finish(const Event& event, Transaction::Kind kind = Transaction::Kind::kCommitted);

  void reset();
  void open(const Event& event);
  void open_with_gtid(const Event& event);
  void roll_back_to(const std::string& savepoint);
  void drop_rows_after(uint64_t place);
  [[noreturn]] void fail_as_unfinished(std::string_view what_follows) const;

  EventSource& source_;
  Holds holds_;
  Transaction transaction_;
  bool is_open_ = false;
  bool has_begun_ = false;  // Without a BEGIN, one statement makes the transaction.
  std::vector<std::pair<std::string, uint64_t>> savepoints_;
  PayloadReader payload_;
  bool is_in_payload_ = false;
  Buffer scratch_;
};

}  // namespace binlog
