#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace binlog {

// In UTF-8.
struct TableName {
  std::string db;
  std::string table;

  std::string text() const { return db + "." + table; }
  // `db`.`table`, for MySQL.
  std::string quoted() const;
  auto operator<=>(const TableName&) const = default;
};

// `name`, for MySQL.
std::string quote_identifier(std::string_view name);

}  // namespace binlog
