#pragma once

#include <string>

#include "stream/per_table.h"
#include "stream/record.h"

namespace binlog {

// Each table's last `schema` line, for outputs that start in the middle of the stream.
class SchemaBook {
 public:
  // What one output has been told: the edition of each table's line. Clear it to start anew.
  using Told = PerTable<uint64_t>;

  // `line` is the schema as it is to be written.
  void note(const Record& schema, std::string_view line) {
    Page& page = page_of(schema);
    if (page.line != line) page = {std::string{line}, page.edition + 1};
  }

  // Appends the line for the table of `record`, if there is one that the output lacks.
  void tell(Buffer& out, Told& told, const Record& record) {
    const Page& page = page_of(record);
    uint64_t& known = told.get(record.db, record.table, [](const TableName&) { return 0; });
    if (std::exchange(known, page.edition) == page.edition) return;
    out.append(page.line);
    out.append('\n');
  }

 private:
  struct Page {
    std::string line;
    uint64_t edition = 0;
  };

  Page& page_of(const Record& record) {
    return pages_.get(record.db, record.table, [](const TableName&) { return Page{}; });
  }

  PerTable<Page> pages_;
};

}  // namespace binlog
