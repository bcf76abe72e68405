#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decode/event.h"
#include "decode/logged_column.h"
#include "schema/table.h"

namespace binlog {

// The number by which a table map or a rows event names its table. It means nothing outside
// the statement.
uint64_t read_table_id(const Event& event, const LogFormat& format);

// A table map event: how the columns are stored, and as much of what they are as the server's
// binlog_row_metadata lets through. It owns its data.
struct TableMap {
  TableName name;
  Dialect dialect;
  std::vector<LoggedColumn> columns;
  std::vector<size_t> key;  // Only with names: what the server takes for the primary key.

  // Whether it names its columns, as with binlog_row_metadata=FULL.
  bool has_names() const;
};

// A type that this release does not know is no error until the table's rows are to be decoded.
TableMap read_table_map(const Event& event, const LogFormat& format);

// How `table` contradicts the map, for an error message; empty if it may be the table logged.
std::optional<std::string> find_mismatch(const TableMap& map, const Table& table);

// The table of a map that has_names(). `known`, which may be null, adds what no map says (which
// columns are generated, internal, UUID or INET, a unique key, system versioning), if it fits.
Table table_from_metadata(const TableMap& map, const Table* known);

// Whether table_from_metadata() could give other values or rows with the catalog's help than
// without it: MariaDB logs UUID as BINARY(16), and history rows as rows.
bool metadata_is_ambiguous(const TableMap& map);

// Columns "@1", "@2"..., of the types that the map alone suggests.
Table positional_table(const TableMap& map);

}  // namespace binlog
