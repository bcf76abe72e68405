#pragma once

#include <string>
#include <vector>

#include "schema/table.h"
#include "stream/record.h"

namespace binlog {

// A `schema` line: a table as the stream shows it.
struct TableSchema {
  struct Entry {
    std::string name;
    std::string type;  // As type_text() gives it.
    bool nullable = true;
    std::string charset;    // Empty unless the column holds text.
    std::string generated;  // "virtual", "stored" or empty.

    // The type's first word: "bigint", "decimal".
    std::string_view base_type() const {
      return std::string_view{type}.substr(0, type.find_first_of("( "));
    }
    bool operator==(const Entry&) const = default;
  };

  TableName name;
  std::vector<std::string> key;
  std::vector<Entry> columns;
  bool positional = false;

  static TableSchema of(const Table& table);
  // Throws Error on a malformed line.
  static TableSchema of(const Record& record);
  // With its line end.
  void append_to(Buffer& out) const;

  const Entry* find(std::string_view column) const;
  bool operator==(const TableSchema&) const = default;
};

}  // namespace binlog
