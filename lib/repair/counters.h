#pragma once

#include "mysql/connection.h"
#include "repair/compensate.h"

namespace binlog {

// Moves the counter columns in the updates of `undo` by as much as later transactions have moved
// them in the shard, so that just the part's own difference is taken back. The sink still compares
// the old values, so a change that comes in between is a conflict and is not lost.
std::string rebase_counters(const std::string& undo, const std::vector<CounterColumn>& counters,
                            Connection& shard);

}  // namespace binlog
