#pragma once

#include "transform/transfer/config.h"

namespace binlog {

// Looks at the server's tables before a start. Warns of a rule that names none, and throws Error
// for a table without a key unless the config admits those. A server that is down passes, as the
// pipeline will wait for it.
void check_ruled_tables(const TransferConfig& config);

}  // namespace binlog
