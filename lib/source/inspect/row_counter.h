#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "decode/table_map.h"
#include "stream/record.h"

namespace binlog {

// Tells what rows events hold from the log alone, with no need of column names.
class RowCounter {
 public:
  struct Rows {
    const TableName& table;
    Op op;
    std::optional<size_t> count;  // As count_rows().
  };

  const TableName& take_map(const Event& event, const LogFormat& format);
  // Throws Error if no map came before it.
  Rows count(const Event& event, const LogFormat& format);

 private:
  struct Known {
    std::string logged;
    TableMap map;
  };

  std::unordered_map<uint64_t, Known> maps_;
  bool follows_rows_ = false;
};

}  // namespace binlog
