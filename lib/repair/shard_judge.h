#pragma once

#include "base/backoff.h"
#include "repair/group_book.h"
#include "repair/shard_stream.h"

namespace binlog {

// Decides that a shard's part is missing. Time alone cannot show that, as the stream may lag. So
// once a part is overdue it asks the shard where its log ends, and waits for the stream to get
// there.
class ShardJudge {
 public:
  ShardJudge(const ShardAddress& shard, const ShardStream& stream, GroupBook& book,
             Duration timeout)
      : shard_{shard}, stream_{stream}, book_{book}, timeout_{timeout} {}

  // Throws Error if the shard refuses what it asks.
  void serve();
  // Whether the stream has shown all that an earlier compensator did.
  bool has_caught_up() const { return has_caught_up_; }

 private:
  struct Inquiry {
    std::vector<std::string> overdue;
    std::set<std::string> in_table;  // Those of them that have a marker row.
    std::string server;
    FilePosition log_end;
  };

  void inquire();
  void conclude(const Inquiry& inquiry);

  const ShardAddress& shard_;
  const ShardStream& stream_;
  GroupBook& book_;
  Duration timeout_;
  std::optional<Inquiry> inquiry_;
  bool has_caught_up_ = false;
  Backoff backoff_{Duration{500}, Duration{30'000}};
  Clock::time_point next_inquiry_;
};

}  // namespace binlog
