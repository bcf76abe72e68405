#pragma once

#include <string>
#include <string_view>

#include "stream/record.h"

namespace binlog {

// A row line that is made from another. Whatever is not named here is kept, in its order.
struct RowLine {
  Op op;
  std::string_view db;
  std::string_view table;
  // Each is left out unless it exists.
  JsonValue key;
  JsonValue old_key;
  JsonValue before;
  JsonValue after;
  JsonValue json_null;
  // Whether to leave out the statement that made the change.
  bool withholds_sql = false;

  static RowLine of(const Record& row);
  // With its line end.
  void append_to(Buffer& out, const Record& original) const;
};

// Whether the line's `json_null` lists that column of "before" or "after".
bool is_json_null(JsonValue json_null, std::string_view image, std::string_view column);

// Whether two values of a column are the same, however their strings are escaped.
bool is_same_value(JsonValue a, JsonValue b);

// An update as the delete of its old row, or as the insert of its new one. The insert takes
// from `before` and `key` what a partial `after` lacks.
void append_as_delete(Buffer& out, const Record& update);
void append_as_insert(Buffer& out, const Record& update);

}  // namespace binlog
