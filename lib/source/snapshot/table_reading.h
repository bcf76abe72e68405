#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mysql/server.h"
#include "schema/table.h"
#include "source/snapshot/cell.h"
#include "stream/json_value.h"

namespace binlog {

// A place in the order of a table's key: a cell for each part. Empty before the first row.
using Cursor = std::vector<std::string>;

// Empty if there is no such table. Throws Error if it cannot be read.
std::optional<Table> read_definition(Server& server, const TableName& name);

// How one table is read: the statements, and where their results have each column.
class TableReading {
 public:
  // Null if there is no such table.
  static std::shared_ptr<const TableReading> open(Server& server, const TableName& name);

  bool operator==(const TableReading&) const = default;

  const Table& table() const { return table_; }
  // Whether an index gives the rows in the order of the key, so that they can be read in chunks.
  bool is_ordered() const { return !order_.empty(); }
  // Differs whenever a cursor or a row would mean something else.
  std::string shape() const;

  // The columns that the stream shows, which are the first cells of a result.
  const std::vector<uint32_t>& shown() const { return shown_; }
  void take_cursor(Connection::RowView row, Cursor& cursor) const;

  // `where` is SQL, or empty.
  std::string select_all(const std::string& where) const;
  // The rows after `from`: up to and with `to`, or else the first `limit`.
  std::string select_chunk(const Cursor& from, const Cursor& to, size_t limit,
                           const std::string& where) const;
  // The cursor of the `count`th row after `from`, from the index alone.
  std::string select_bound(const Cursor& from, size_t count) const;

  // One row's key: a condition as the `literal`, and the object as the stream has it. `given` is
  // such an object, or an array in the key's order, or otter's PK_DATA. Throws Error.
  GivenValue read_key(JsonValue given, const ValueOptions& options) const;

 private:
  struct Part {
    size_t column;
    bool descends;
    size_t cell = 0;
    bool operator==(const Part&) const = default;
  };

  explicit TableReading(Table table) : table_{std::move(table)} {}
  void find_order(Server& server);
  void list_cells(bool has_short_years);
  std::string compare(const Part& part, bool wants_later, std::string_view cell) const;
  std::string beyond(const Cursor& cursor, bool wants_later) const;
  std::string in_order(const std::string& cells, const std::string& condition) const;

  Table table_;
  std::string index_;
  std::vector<Part> order_;
  std::vector<uint32_t> shown_;
  std::string cells_;
};

}  // namespace binlog
