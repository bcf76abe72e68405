#pragma once

#include <string>
#include <vector>

#include "base/time.h"

namespace binlog {

// What one shard has committed of a distributed transaction.
struct Part {
  std::string shard;
  std::string pos;
  std::string undo;      // Its reverse, as lines of the stream; empty once nothing is left to do.
  std::string obstacle;  // Why it has no reverse.

  // Whether a failure leaves work to do, for the compensator or by hand.
  bool is_open() const { return !undo.empty() || !obstacle.empty(); }
};

// A distributed transaction whose outcome is open, or that has failed.
struct Group {
  std::vector<std::string> shards;  // xa_dbunits; empty while no part has been seen.
  std::vector<Part> parts;
  std::string failure;  // Why it has failed.
  UnixMicros failed_at = 0;

  bool has_failed() const { return !failure.empty(); }
  bool awaits(const std::string& shard) const;
  bool is_complete() const;
  bool has_open_parts() const;
  size_t size() const;

  std::string text() const;
  // Throws Error.
  static Group parse(std::string_view text);
};

}  // namespace binlog
