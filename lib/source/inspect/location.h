#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mysql/server.h"
#include "source/transaction.h"

namespace binlog {

// What names a transaction.
struct TransactionLabel {
  explicit TransactionLabel(const Transaction& transaction);

  FilePosition start;
  FilePosition end;
  std::string gtid;  // Empty if it has none.
  UnixMicros time;
};

// A point between two transactions, in all of its spellings.
struct Location {
  Position position;  // It always has a file.
  std::optional<TransactionLabel> next;
  bool is_inside = false;  // The offset asked for lies within `next`.

  // Both have a line end.
  std::string text() const;
  std::string json() const;
};

// The point where --from `bound` would start. Both bisect over the files, and read little more
// than the one that holds it.
Location find_location(Server& server, const Bound& bound);
Location find_location(const std::vector<std::string>& paths, const Bound& bound);

}  // namespace binlog
