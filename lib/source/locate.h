#pragma once

#include "mysql/server.h"
#include "stream/position.h"

namespace binlog {

// The point between two transactions that `bound` names, with its GTIDs if the server has them.
// An offset inside a transaction gives the start of it. A GTID set gives no file position.
Position locate(Server& server, const Bound& bound);

// The one transaction that `gtids` names, if it is MySQL's and so not a position by itself. As a
// bound it means the point after that transaction, so that a row's "gtid" can be pasted.
std::optional<Gtid> lone_gtid(const GtidSet& gtids);

}  // namespace binlog
