#include "transform/rules/row_image.h"

#include <fmt/core.h>

#include "base/error.h"
#include "transform/rules/go_json.h"

namespace binlog {
namespace {

// Columns come in the schema's order, so the search starts where the last one ended.
size_t position_of(const Field& field, const TableSchema& schema, size_t likeliest, bool is_plain) {
  const std::string_view name = field.name.raw().substr(1, field.name.raw().size() - 2);
  const size_t count = schema.columns.size();
  for (size_t i = likeliest; i < likeliest + count; ++i) {
    const size_t at = i < count ? i : i - count;
    const std::string& wanted = schema.columns[at].name;
    if (is_plain ? name == wanted : field.is_named(wanted)) return at;
  }
  throw Error{fmt::format("a row of {} has the column {}, which its schema line lacks",
                          schema.name.text(), excerpt(field.name.raw())),
              "a stage that adds a column must rewrite the schema line too"};
}

}  // namespace

void RowImage::read(const Record& record, JsonValue object, const TableSchema& schema) {
  values_.assign(schema.columns.size(), {});
  missing_ = values_.size();
  is_plain_ = true;
  fill_from(record, object, schema);
}

void RowImage::fill_from(const Record& record, JsonValue object, const TableSchema& schema) {
  is_plain_ = is_plain_ && has_only_plain_strings(object.raw());
  record.read_columns(object, fields_);
  size_t next = 0;
  for (const Field& field : fields_) {
    const size_t column = position_of(field, schema, next, is_plain_);
    next = column + 1;
    if (values_[column].exists()) continue;
    values_[column] = field.value;
    --missing_;
  }
}

}  // namespace binlog
