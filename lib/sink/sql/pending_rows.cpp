#include "sink/sql/pending_rows.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

namespace binlog {
namespace {

// Statements have 1, 2, 4... rows, so that few need preparing.
constexpr size_t kMostRowsInStatement = 256;
constexpr size_t kMostValuesInStatement = 8000;
constexpr size_t kFewestRowsInCopy = 32;

}  // namespace

PendingRows::PendingRows(const TablePlan& plan) : plan_{plan} {
  for (size_t i = 0; i < plan.columns().size(); ++i) {
    if (plan.columns()[i].is_written) written_.push_back(i);
  }
}

bool PendingRows::goes_with(Action action) const {
  if (empty() || action == last_action_) return true;
  return plan_.is_order_free() && action != Action::kInsert && last_action_ != Action::kInsert;
}

void PendingRows::add(Action action, const SqlImage& image) {
  rows_.push_back({cells_.size(), action == Action::kDelete});
  for (const size_t i : action == Action::kDelete ? plan_.key() : written_) {
    const SqlValue& value = image.values[i];
    cells_.push_back({value.kind, static_cast<uint32_t>(value.text.size()), text_.size()});
    text_.append(value.text);
  }
  last_action_ = action;
  has_only_new_rows_ &= action <= Action::kCreate;
}

// Appends to values_.
void PendingRows::load(const Row& row) {
  const size_t count = row.is_delete ? plan_.key().size() : written_.size();
  for (const Cell& cell : std::span{cells_}.subspan(row.first_cell, count)) {
    values_.push_back({cell.kind, {text_.data() + cell.offset, cell.size}});
  }
}

// Only a table whose columns are all written has rows that overwrite.
void PendingRows::merge_by_key() {
  std::unordered_set<std::string> later_keys(rows_.size());
  for (auto row = rows_.rbegin(); row != rows_.rend(); ++row) {
    std::string key;
    for (size_t part = 0; part < plan_.key().size(); ++part) {
      const Cell& cell = cells_[row->first_cell + (row->is_delete ? part : plan_.key()[part])];
      key.append(reinterpret_cast<const char*>(&cell.size), sizeof cell.size);
      key.append(text_.data() + cell.offset, cell.size);
    }
    row->is_superseded = !later_keys.insert(std::move(key)).second;
  }
}

void PendingRows::write_rows(SqlSession& session, bool deletes) {
  const size_t width = deletes ? plan_.key().size() : written_.size();
  const bool overwrites = last_action_ != Action::kInsert;
  values_.clear();
  for (const Row& row : rows_) {
    if (row.is_delete == deletes && !row.is_superseded) load(row);
  }
  const size_t most = std::clamp<size_t>(kMostValuesInStatement / width, 1, kMostRowsInStatement);
  for (SqlValues rest = values_; !rest.empty();) {
    const size_t count = std::bit_floor(std::min(rest.size() / width, most));
    std::string& sql = statements_[{deletes, overwrites, count}];
    if (sql.empty()) {
      sql = deletes ? delete_by_keys_sql(plan_, count)
                    : insert_sql(plan_, written_, count, overwrites);
    }
    session.execute(sql, rest.first(count * width));
    rest = rest.subspan(count * width);
  }
}

bool PendingRows::write(SqlSession& session, bool may_copy) {
  const bool copies = may_copy && has_only_new_rows_ && rows_.size() >= kFewestRowsInCopy;
  try {
    if (copies) {
      Buffer lines;
      for (const Row& row : rows_) {
        values_.clear();
        load(row);
        append_copy_row(lines, values_);
      }
      session.copy(copy_sql(plan_, written_), lines.view());
    } else {
      if (last_action_ != Action::kInsert && rows_.size() > 1) merge_by_key();
      if (!has_only_new_rows_) write_rows(session, true);
      write_rows(session, false);
    }
  } catch (const Error&) {
    clear();
    throw;
  }
  clear();
  return copies;
}

// The memory goes too: there may be thousands of tables.
void PendingRows::clear() {
  text_ = {};
  cells_ = std::vector<Cell>{};
  rows_ = std::vector<Row>{};
  values_ = std::vector<SqlValue>{};
  has_only_new_rows_ = true;
}

}  // namespace binlog
