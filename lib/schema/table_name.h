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
  // clang-tidy 14 takes the 0 that a defaulted comparison compares with for a pointer.
  auto operator<=>(const TableName&) const = default;  // NOLINT(modernize-use-nullptr)
};

// `name`, for MySQL.
std::string quote_identifier(std::string_view name);

}  // namespace binlog
