#pragma once

#include <set>
#include <string>

#include "sink/destination.h"
#include "sink/redis/client.h"

namespace binlog {

// Keeps a table's copy from pushing an item that a list already has: from an earlier copy, from a
// live change, or from a chunk that is sent again after a crash. No position can tell, since a
// snapshot's rows have none, and searching the list for each row would take quadratic time.
// So while a copy lasts, each list that it touches has an index beside it.
class ListCopyGuard {
 public:
  ListCopyGuard(RedisClient& client, const std::string& sink_name)
      : client_{client}, index_name_{"copying:" + sink_name + ":"} {}

  bool is_on() const { return !copies_.empty(); }
  // Takes snapshot_begin and snapshot_end, with no batch under way.
  void learn(const Record& record);
  // Adds the commands for one row to `out`, those on lists in a form that uses the index.
  void add(const Record& row, const RedisCommands& commands, RedisCommands& out);

 private:
  RedisClient& client_;
  std::string index_name_;
  // With whether it is partial: rows may be sent again by key in the midst of a whole copy.
  std::set<std::pair<TableName, bool>> copies_;
  std::string first_copy_;  // Its id.
  bool has_indexes_ = false;
};

}  // namespace binlog
