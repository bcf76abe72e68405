#pragma once

#include <cstdint>
#include <string_view>

namespace binlog {

// Which server wrote a log or a statement.
struct Dialect {
  bool mariadb = false;
  uint32_t version = 80400;  // 8.4.0, as versioned comments write it.
  // lower_case_table_names is not 0: names of databases and tables compare in lower case.
  bool folds_names = false;

  // From "8.4.2-log" or "10.11.6-MariaDB".
  static Dialect of_version(std::string_view version_text);
  bool operator==(const Dialect&) const = default;
};

}  // namespace binlog
