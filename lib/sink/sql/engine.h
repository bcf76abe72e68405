#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schema/table_name.h"

namespace binlog {

// A value on its way to a database.
struct SqlValue {
  enum class Kind : uint8_t {
    kAbsent,  // The row image lacks it.
    kNull,
    kInteger,
    kDecimal,
    kReal,
    kText,
    kBytes,
    kExpression,  // SQL that this program wrote.
  };
  Kind kind = Kind::kAbsent;
  std::string_view text;

  static SqlValue of(std::string_view text) { return {Kind::kText, text}; }
  bool exists() const { return kind != Kind::kAbsent; }
  bool is_null() const { return kind == Kind::kNull; }
  double real() const;
  bool operator==(const SqlValue&) const = default;
};
using SqlValues = std::span<const SqlValue>;

// Stands for the next value in a statement. No name can hold it.
inline constexpr char kValueMarker = '\0';

// `sql` with each marker replaced by what `spell(index)` returns.
template <typename Spell>
std::string with_markers_as(std::string_view sql, Spell spell) {
  std::string text;
  for (size_t index = 0, at = 0; (at = sql.find(kValueMarker)) != std::string_view::npos; ++index) {
    text.append(sql.substr(0, at)).append(spell(index));
    sql.remove_prefix(at + 1);
  }
  return text.append(sql);
}

// A kind of database, and how its SQL spells names and values.
class SqlEngine {
 public:
  enum class Kind : uint8_t { kMysql, kMariadb, kPostgres, kSqlite, kOracle };

  static const std::vector<std::string>& names();
  // One of names().
  static SqlEngine named(std::string_view name);
  explicit SqlEngine(Kind kind, uint32_t version = 80400) : kind_{kind}, version_{version} {}

  Kind kind() const { return kind_; }
  // Of MySQL and MariaDB, as Dialect::version.
  uint32_t version() const { return version_; }
  // MariaDB too.
  bool is_mysql() const { return kind_ <= Kind::kMariadb; }
  bool is_postgres() const { return kind_ == Kind::kPostgres; }
  bool is_sqlite() const { return kind_ == Kind::kSqlite; }
  bool is_oracle() const { return kind_ == Kind::kOracle; }
  bool commits_at_ddl() const { return is_mysql() || is_oracle(); }

  // Throw Error on a name that the database cannot tell from others.
  std::string quoted(std::string_view name) const;
  std::string quoted(const TableName& name) const;
  std::string literal(const SqlValue& value) const;
  std::string text_literal(std::string_view text) const { return literal(SqlValue::of(text)); }
  std::string with_literals(std::string_view sql, SqlValues values) const;

  // What gives a new session the settings that literals and values rely on.
  std::vector<std::string> session_settings() const;
  // For MySQL. Only a lenient session stores the invalid value of an ENUM.
  static std::string sql_mode_setting(bool is_lenient = false);

 private:
  Kind kind_;
  uint32_t version_;
};

}  // namespace binlog
