#include "transform/columns.h"

#include <fmt/core.h>

#include "base/error.h"

namespace binlog {

namespace {

JsonValue column_in(const Record& record, JsonValue image, std::string_view name) {
  if (!image.exists()) return {};
  if (const JsonValue exact = record.column(image, name); exact.exists()) return exact;
  thread_local Fields fields;
  thread_local Buffer scratch;
  record.read_columns(image, fields);
  for (const Field& field : fields) {
    if (equals_ignoring_case(field.name.text(scratch), name)) return field.value;
  }
  return {};
}

}  // namespace

JsonValue find_column(JsonValue image, std::string_view name) { return column_in({}, image, name); }

const TableSchema::Entry* find_column(const TableSchema& schema, std::string_view name) {
  if (const TableSchema::Entry* exact = schema.find(name)) return exact;
  for (const TableSchema::Entry& entry : schema.columns) {
    if (equals_ignoring_case(entry.name, name)) return &entry;
  }
  return nullptr;
}

JsonValue find_column(const Record& record, RowState state, std::string_view name) {
  const bool is_new = state == RowState::kNew || record.op != Op::kUpdate;
  JsonValue value = is_new ? column_in(record, record.after, name) : JsonValue{};
  if (!value.exists()) value = column_in(record, key_of(record, state), name);
  if (!value.exists()) value = column_in(record, record.before, name);
  return value;
}

void refuse_missing_column(const Record& record, std::string_view column, std::string_view user) {
  throw Error{fmt::format("{} needs the column '{}', which this {} of {}.{} lacks", user,
                          excerpt(column), op_name(record.op), record.db, record.table),
              "check the column's name; if the table has it, set binlog_row_image=FULL"};
}

}  // namespace binlog
