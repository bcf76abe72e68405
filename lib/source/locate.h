#pragma once

#include "mysql/server.h"
#include "stream/position.h"

namespace binlog {

// How far a commit's time may lie after the creation of a later file, since clocks step back and a
// replica logs its source's times. A search by time starts that much earlier.
inline constexpr UnixMicros kClockSlack = 60 * kMicrosPerSecond;

// Throws Error unless `offset` lies within one of the server's logs.
void require_offset_on(Server& server, const FilePosition& offset);

// The point between two transactions that `bound` names, with its GTIDs if the server has them.
// An offset inside a transaction gives the start of it. A GTID set gives no file position.
Position locate(Server& server, const Bound& bound);

// The one transaction that `gtids` names, if it is MySQL's and so not a position by itself. As a
// bound it means the point after that transaction, so that a row's "gtid" can be pasted.
std::optional<Gtid> lone_gtid(const GtidSet& gtids);

}  // namespace binlog
