#include "schema/table.h"

#include <fmt/core.h>

#include <array>

namespace binlog {
namespace {

// clang-format off
constexpr auto kTypeNames = std::to_array<std::string_view>({
    "tinyint", "smallint", "mediumint", "int", "bigint",
    "float", "double", "decimal", "bit",
    "year", "date", "time", "datetime", "timestamp",
    "char", "varchar", "tinytext", "text", "mediumtext", "longtext",
    "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob",
    "enum", "set", "json", "vector", "uuid", "inet4", "inet6",
    "geometry", "point", "linestring", "polygon",
    "multipoint", "multilinestring", "multipolygon", "geometrycollection"});
// clang-format on
static_assert(kTypeNames.size() == static_cast<size_t>(ColumnType::kGeometryCollection) + 1);

std::string label_list(const std::vector<std::string>& labels) {
  std::string text;
  for (const std::string& label : labels) {
    text += text.empty() ? "('" : ",'";
    for (const char c : label) text.append(c == '\'' || c == '\\' ? 2 : 1, c);
    text += '\'';
  }
  return text.empty() ? text : text + ")";
}

std::string type_arguments(const Column& column) {
  using enum ColumnType;
  switch (column.type) {
    case kDecimal:
      return fmt::format("({},{})", column.length, column.scale);
    case kBit:
    case kChar:
    case kVarChar:
    case kBinary:
    case kVarBinary:
    case kVector:
      return fmt::format("({})", column.length);
    case kTime:
    case kDateTime:
    case kTimestamp:
      return column.scale == 0 ? "" : fmt::format("({})", column.scale);
    case kEnum:
    case kSet:
      return label_list(column.labels);
    default:
      return "";
  }
}

}  // namespace

std::string_view type_name(ColumnType type) { return kTypeNames.at(static_cast<size_t>(type)); }

std::string type_text(const Column& column) {
  return fmt::format("{}{}{}", type_name(column.type), type_arguments(column),
                     column.is_unsigned ? " unsigned" : "");
}

}  // namespace binlog
