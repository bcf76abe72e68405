#pragma once

#include <optional>

#include "stream/per_table.h"
#include "stream/schema_line.h"

namespace binlog {

// Keeps the `schema` lines true for the rows that a script makes. A column keeps its type for as
// long as its values fit it; any other is typed by its value.
class RowShapes {
 public:
  struct Row {
    std::string_view db;
    std::string_view table;
    const std::vector<std::string>& key;
    const Fields& before;
    const Fields& after;
  };

  // Takes a `schema` line that is passed on.
  void learn(const Record& schema_line);
  // As the input has the table; null if no line came.
  const TableSchema* source_of(const Record& record);

  // Appends a `schema` line if `row`, which was made from `origin`, needs a new one.
  void announce(Buffer& out, const Row& row, const Record& origin);
  // For when what announce() appended is not written after all.
  void forget_announcements();

 private:
  struct Shapes {
    std::optional<TableSchema> source;
    std::optional<TableSchema> announced;
    TableName origin;  // Of the rows that `announced` was made for.
  };
  Shapes& shapes_of(std::string_view db, std::string_view table);

  PerTable<Shapes> tables_;
};

}  // namespace binlog
