#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "decode/event.h"
#include "stream/gtid_set.h"

namespace binlog {

// The event that opens a transaction, in MySQL from 5.7 and MariaDB from 10.0.
struct GtidEvent {
  bool is_anonymous = false;
  // On the server where it first committed. MySQL logs it from 8.0.
  std::optional<UnixMicros> commit_time;
  // MariaDB logs no BEGIN: this event stands for it, unless a lone statement follows.
  bool implies_begin = false;
};

// Any of the four types. It fills `gtid`, whose text it reuses from one transaction to the next.
GtidEvent read_gtid_event(const Event& event, Gtid& gtid);

// A previous_gtids or gtid_list event: all that came before its file.
GtidSet read_earlier_gtids(const Event& event);

// MySQL's binary form, as a previous_gtids event and a dump request have it.
std::string encode_gtid_set(const GtidSet& set);

}  // namespace binlog
