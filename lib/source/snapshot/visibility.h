#pragma once

#include "mysql/server.h"

// A server logs a transaction, and sends it to its readers, before any SELECT can see it. In
// between it syncs the log and may wait for a replica.

namespace binlog {

// Returns once a SELECT would see all that is logged before `position`.
void wait_until_visible(Server& server, const Position& position);

// MariaDB: the end of what the session's consistent snapshot sees, or else a new one would.
FilePosition snapshot_position(Connection& connection);

}  // namespace binlog
