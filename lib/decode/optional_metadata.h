#pragma once

#include "base/byte_cursor.h"
#include "decode/table_map.h"

namespace binlog {

// Adds to `map` the fields that end a table map event under binlog_row_metadata=MINIMAL or FULL.
void read_optional_metadata(ByteCursor& in, TableMap& map);

}  // namespace binlog
