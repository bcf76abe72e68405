#pragma once

#include <vector>

#include "stream/record.h"
#include "stream/schema_line.h"

namespace binlog {

// The values of one image of a row, by the position of their columns in the table's schema.
class RowImage {
 public:
  // `object` is of `record`. Throws Error if it has a column that `schema` lacks.
  void read(const Record& record, JsonValue object, const TableSchema& schema);
  // Takes from `object` the columns that this image lacks.
  void fill_from(const Record& record, JsonValue object, const TableSchema& schema);

  // Does not exist() where the image lacks the column.
  JsonValue operator[](size_t column) const { return values_[column]; }
  bool is_whole() const { return missing_ == 0; }
  // Whether Go would write all its strings just as they stand.
  bool is_plain() const { return is_plain_; }

 private:
  Fields fields_;
  std::vector<JsonValue> values_;
  size_t missing_ = 0;
  bool is_plain_ = true;
};

}  // namespace binlog
