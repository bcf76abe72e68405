#pragma once

#include <string>

#include "base/error.h"
#include "stream/record_parser.h"

namespace binlog {

// All that a parser finds in a line, as text to compare. Empty if it refuses the line.
inline std::string summary_of(RecordParser& parser, std::string_view line) {
  std::string summary;
  const auto add = [&](std::string_view part) { summary.append(part).append("\n"); };
  try {
    const Record& record = parser.parse(line);
    for (const std::string_view part : {op_name(record.op), record.db, record.table}) add(part);
    for (const Field& member : record.fields) add(member.raw());
    Fields columns;
    for (const JsonValue image : {record.key, record.old_key, record.before, record.after}) {
      add(image.raw());
      record.read_columns(image, columns);
      for (const Field& column : columns) {
        add(column.raw());
        add(record.column(image, column.name.text()).raw());
      }
    }
  } catch (const Error&) {
    return "";
  }
  return summary;
}

}  // namespace binlog
