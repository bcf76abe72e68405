#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "sink/sql/statements.h"

namespace binlog {

// Whole rows and deletes of one table, held back to share statements. Of several changes to one
// key only the last is kept, and deletes are made first.
class PendingRows {
 public:
  enum class Action : uint8_t {
    kInsert,  // A key that is taken is an error.
    kCreate,  // It overwrites, though the key is most likely new.
    kOverwrite,
    kDelete,
  };

  explicit PendingRows(const TablePlan& plan);

  const TablePlan& plan() const { return plan_; }
  bool empty() const { return rows_.empty(); }
  size_t bytes() const { return text_.size() + cells_.size() * sizeof(Cell); }
  // Whether the two can be pending at once, where the order of changes matters or not.
  bool goes_with(Action action) const;
  void add(Action action, const SqlImage& image);

  // Returns whether it began a COPY, which fails if a key is taken.
  bool write(SqlSession& session, bool may_copy);

 private:
  struct Cell {
    SqlValue::Kind kind;
    uint32_t size;
    size_t offset;
  };
  struct Row {
    size_t first_cell;
    bool is_delete;
    bool is_superseded = false;
  };

  void merge_by_key();
  void load(const Row& row);
  void write_rows(SqlSession& session, bool deletes);
  void clear();

  const TablePlan& plan_;
  ColumnList written_;
  Buffer text_;
  std::vector<Cell> cells_;
  std::vector<Row> rows_;
  Action last_action_ = Action::kInsert;
  bool has_only_new_rows_ = true;
  std::vector<SqlValue> values_;
  std::map<std::tuple<bool, bool, size_t>, std::string>
      statements_;  // By deletes, overwrites, rows.
};

}  // namespace binlog
