#include "schema/sql_mode.h"

#include <array>

#include "base/text.h"
#include "schema/ddl.h"

namespace binlog {
namespace {

// By bit, as MariaDB has them.
// clang-format off
constexpr auto kModeNames = std::to_array<std::string_view>({
    "REAL_AS_FLOAT", "PIPES_AS_CONCAT", "ANSI_QUOTES", "IGNORE_SPACE", "IGNORE_BAD_TABLE_OPTIONS",
    "ONLY_FULL_GROUP_BY", "NO_UNSIGNED_SUBTRACTION", "NO_DIR_IN_CREATE", "POSTGRESQL", "ORACLE",
    "MSSQL", "DB2", "MAXDB", "NO_KEY_OPTIONS", "NO_TABLE_OPTIONS", "NO_FIELD_OPTIONS", "MYSQL323",
    "MYSQL40", "ANSI", "NO_AUTO_VALUE_ON_ZERO", "NO_BACKSLASH_ESCAPES", "STRICT_TRANS_TABLES",
    "STRICT_ALL_TABLES", "NO_ZERO_IN_DATE", "NO_ZERO_DATE", "ALLOW_INVALID_DATES",
    "ERROR_FOR_DIVISION_BY_ZERO", "TRADITIONAL", "NO_AUTO_CREATE_USER", "HIGH_NOT_PRECEDENCE",
    "NO_ENGINE_SUBSTITUTION", "PAD_CHAR_TO_FULL_LENGTH", "EMPTY_STRING_IS_NULL",
    "SIMULTANEOUS_ASSIGNMENT", "TIME_ROUND_FRACTIONAL"});
// clang-format on
constexpr size_t kSharedModes = 32;

// Empty for a bit that the server has no name for.
std::string_view mode_name(size_t bit, const Dialect& dialect) {
  if (dialect.mariadb) return kModeNames[bit];
  if (bit == kSharedModes) return "TIME_TRUNCATE_FRACTIONAL";
  const bool is_retired = dialect.version >= 80000 && ((bit >= 8 && bit <= 17) || bit == 28);
  return bit == 4 || bit > kSharedModes || is_retired ? "" : kModeNames[bit];
}

}  // namespace

std::string sql_mode_text(uint64_t sql_mode, const Dialect& dialect) {
  std::vector<std::string> names;
  for (size_t bit = 0; bit < kModeNames.size(); ++bit) {
    const std::string_view name = mode_name(bit, dialect);
    if ((sql_mode >> bit & 1) != 0 && !name.empty()) names.emplace_back(name);
  }
  return join(names, ",");
}

uint64_t parse_sql_mode(std::string_view text) {
  uint64_t mode = 0;
  for (const std::string_view part : split(text, ',')) {
    const std::string name = to_upper(trim(part));
    for (size_t bit = 0; bit < kSharedModes; ++bit) {
      if (name == kModeNames[bit]) mode |= uint64_t{1} << bit;
    }
    if (name == "ANSI") mode |= kModeRealAsFloat;
    for (const std::string_view other : {"ANSI", "POSTGRESQL", "ORACLE", "MSSQL", "DB2", "MAXDB"}) {
      if (name == other) mode |= kModeAnsiQuotes;
    }
  }
  return mode;
}

}  // namespace binlog
