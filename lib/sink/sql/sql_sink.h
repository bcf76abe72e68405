#pragma once

#include "sink/sql/options.h"
#include "sink/sql/session.h"

namespace binlog {

// Applies the stream to a database. See binlog-sink-sql(1).
void deliver_to_sql(const SqlAddress& address, const SqlOptions& options);

}  // namespace binlog
