#pragma once

#include <optional>
#include <string>

#include "transform/filter/table_shape.h"
#include "transform/row_line.h"

namespace binlog {

// Gives the rows of one table their new columns and key.
class Reshaper {
 public:
  // `settings` and `hash` must outlive it.
  Reshaper(const TableName& name, const std::optional<TableSchema>& schema,
           const FilterSettings& settings, const KeyedHash* hash);

  const TableShape& shape() const { return shape_; }

  // Replaces the images and keys of `line`, which was made of `row`, by views that last until the
  // next call. False if nothing is left to say. Throws Error.
  bool reshape(const Record& row, RowLine& line);
  // Whether --changed-only took a column out of the last row.
  bool has_trimmed() const { return has_trimmed_; }

 private:
  JsonValue reshaped_key(Buffer& out, const Record& row, JsonValue key);
  JsonValue reshaped_image(Buffer& out, const Record& row, JsonValue image, RowState state);
  bool append_columns(Buffer& out, const Record& row, JsonValue object, bool is_key);
  void append_member(Buffer& out, const ColumnPlan& plan, JsonValue value) const;
  JsonValue added_value(const FilterSettings::Added& added, const Record& row, RowState state);
  JsonValue chosen_key(Buffer& out, const Record& reshaped, RowState state);
  void choose_keys(const Record& row, RowLine& line);
  bool keep_changes(RowLine& line);
  bool keeps_note(RowNotes::Entry& entry);

  const FilterSettings& settings_;
  const KeyedHash* hash_;
  TableShape shape_;
  bool shows_key_ = false;  // In a column that is added and not masked.
  bool has_warned_ = false;
  bool has_trimmed_ = false;
  std::vector<std::string> key_columns_;
  Fields fields_;
  Fields other_fields_;
  Buffer key_, old_key_, before_, after_, text_, value_;
};

}  // namespace binlog
