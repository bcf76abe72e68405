#pragma once

#include <map>
#include <string_view>

#include "schema/table_name.h"

namespace binlog {

// What a stage has worked out for each table. Rows come in runs of one table, so the last
// look-up is remembered. References last until the entry is erased.
template <typename Value>
class PerTable {
 public:
  // `make(name)` gives the value of a table that has none.
  template <typename Make>
  Value& get(std::string_view db, std::string_view table, Make make) {
    if (last_ == nullptr || last_->first.table != table || last_->first.db != db) {
      wanted_.db = db;
      wanted_.table = table;
      auto found = values_.find(wanted_);
      if (found == values_.end()) found = values_.emplace(wanted_, make(wanted_)).first;
      last_ = &*found;
    }
    return last_->second;
  }

  void erase(const TableName& name) {
    last_ = nullptr;
    values_.erase(name);
  }
  void clear() {
    last_ = nullptr;
    values_.clear();
  }
  auto begin() { return values_.begin(); }
  auto end() { return values_.end(); }

 private:
  std::map<TableName, Value> values_;
  std::pair<const TableName, Value>* last_ = nullptr;
  TableName wanted_;
};

}  // namespace binlog
