#include "sink/sql/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "sink/destination.h"

namespace binlog {
namespace {

std::string enclosed(std::string_view text, char quote) {
  std::string result{quote};
  for (const char c : text) result.append(c == quote ? 2 : 1, c);
  return result + quote;
}

bool is_control_byte(char c) { return static_cast<uint8_t>(c) < ' '; }

std::string mysql_string(std::string_view text) {
  constexpr std::string_view kEscaped{"\0\n\r\x1A\\", 5};
  std::string inside;
  for (const char c : text) {
    const size_t at = kEscaped.find(c);
    if (at != std::string_view::npos) inside += '\\';
    inside += at == std::string_view::npos ? c : "0nrZ\\"[at];
  }
  return enclosed(inside, '\'');
}

// SQL*Plus reads & and line ends itself, even in a string, and a literal has 4,000 bytes at most.
std::string oracle_string(std::string_view text) {
  constexpr size_t kLongestPiece = 1000;
  std::vector<std::string> pieces;
  if (text.size() > 4000) pieces.emplace_back("TO_CLOB('')");
  while (!text.empty()) {
    size_t size = 0;
    while (size < text.size() && text[size] != '&' && !is_control_byte(text[size]) &&
           (size < kLongestPiece || (text[size] & 0xC0) == 0x80)) {
      ++size;
    }
    pieces.push_back(size == 0 ? fmt::format("CHR({})", int{text[0]})
                               : enclosed(text.substr(0, size), '\''));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return pieces.empty() ? "''" : join(pieces, pieces.size() > 4 ? " ||\n" : " || ");
}

}  // namespace

double SqlValue::real() const {
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

const std::vector<std::string>& SqlEngine::names() {
  static const std::vector<std::string> kNames{"mysql", "mariadb", "postgres", "sqlite", "oracle"};
  return kNames;
}

SqlEngine SqlEngine::named(std::string_view name) {
  return SqlEngine{static_cast<Kind>(std::ranges::find(names(), name) - names().begin())};
}

std::string SqlEngine::quoted(std::string_view name) const {
  const char* fault = nullptr;
  if (name.empty() || name.find(kValueMarker) != std::string_view::npos) fault = "is not a name";
  if (is_postgres() && name.size() > 63) fault = "is over the 63 bytes that PostgreSQL keeps";
  if (is_oracle() && name.find('"') != std::string_view::npos) fault = "holds a double quote";
  if (fault != nullptr) {
    throw SetupError{fmt::format("'{}' {}", excerpt(name), fault),
                     "rename it with --into, --rules or binlog-filter"};
  }
  return enclosed(name, is_mysql() ? '`' : '"');
}

std::string SqlEngine::quoted(const TableName& name) const {
  return name.db.empty() ? quoted(name.table) : quoted(name.db) + "." + quoted(name.table);
}

std::string SqlEngine::literal(const SqlValue& value) const {
  using enum SqlValue::Kind;
  if (value.kind <= kNull) return "NULL";
  if (value.kind == kExpression) return std::string{value.text};
  if (value.kind == kBytes) {
    if (is_oracle() && value.text.size() > 2000) {
      throw Error{"Oracle has no literal for more than 2000 bytes", "write through odbc:DSN"};
    }
    const std::string hex = to_hex(value.text);
    return is_postgres() ? "'\\x" + hex + "'"
           : is_oracle() ? "HEXTORAW('" + hex + "')"
                         : "X'" + hex + "'";
  }
  // In quotes, a number takes the type of its column.
  if (is_postgres() || (is_sqlite() && value.kind == kDecimal)) return enclosed(value.text, '\'');
  if (value.kind == kReal)
    return fmt::format(fmt::runtime(is_oracle() ? "{}" : "{:.16e}"), value.real());
  if (value.kind != kText) return std::string{value.text};
  if (is_mysql()) return mysql_string(value.text);
  if (is_oracle()) return oracle_string(value.text);
  return std::ranges::any_of(value.text, is_control_byte)
             ? "CAST(X'" + to_hex(value.text) + "' AS TEXT)"
             : enclosed(value.text, '\'');
}

std::string SqlEngine::with_literals(std::string_view sql, SqlValues values) const {
  return with_markers_as(sql, [&](size_t index) { return literal(values[index]); });
}

std::string SqlEngine::sql_mode_setting(bool is_lenient) {
  return fmt::format("SET sql_mode = '{}ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'",
                     is_lenient ? "" : "STRICT_ALL_TABLES,");
}

std::vector<std::string> SqlEngine::session_settings() const {
  if (is_mysql())  // MariaDB's ODBC driver refuses SET NAMES.
    return {
        "SET character_set_client = utf8mb4, character_set_connection = utf8mb4, "
        "character_set_results = utf8mb4",
        "SET time_zone = '+00:00'", sql_mode_setting()};
  if (is_sqlite()) return {"PRAGMA foreign_keys = ON"};
  if (is_oracle()) return {};
  return {"SET client_encoding = 'UTF8'", "SET standard_conforming_strings = on",
          "SET timezone = 'UTC'",         "SET datestyle = 'ISO'",
          "SET bytea_output = 'hex'",     "SET client_min_messages = warning"};
}

}  // namespace binlog
