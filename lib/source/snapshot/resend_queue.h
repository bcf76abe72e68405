#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "schema/state.h"
#include "schema/table_name.h"

namespace binlog {

// The rows that are to be sent again by key, in batches. Until they are, they travel in the marks.
class ResendQueue {
 public:
  struct Batch {
    TableName table;
    bool deletes = false;           // The rows are not to be read.
    std::vector<std::string> keys;  // JSON, as TableReading::read_key() takes it.
  };

  // Takes its entries out of `state`.
  explicit ResendQueue(State& state);

  void add(const TableName& table, std::string key, bool deletes = false);
  bool empty() const { return batches_.empty(); }
  bool has_keys_of(const TableName& table) const { return counts_.contains(table); }
  size_t key_count() const { return key_count_; }

  // The first batch that has not been taken, or null.
  const Batch* next() const;
  // Takes it, and gives its number. It stays in the queue until it is finished.
  uint64_t take();
  void finish(uint64_t number);
  void put_back_taken() { last_taken_ = 0; }

  void add_changes(StatePatch& patch);

 private:
  void count(const TableName& table, ptrdiff_t more);

  std::map<uint64_t, Batch> batches_;
  std::map<TableName, size_t> counts_;
  size_t key_count_ = 0;
  uint64_t last_number_ = 0;
  uint64_t last_taken_ = 0;
  std::set<uint64_t> changed_;
};

}  // namespace binlog
