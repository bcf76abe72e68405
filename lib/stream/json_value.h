#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/text.h"

namespace binlog {

struct Field;
using Fields = std::vector<Field>;

// A view of the text of one valid JSON value, or of none. Numbers stay as they were written, so
// nothing is rounded on the way through.
class JsonValue {
 public:
  JsonValue() = default;
  // `raw` is valid and has no space around it.
  explicit JsonValue(std::string_view raw) : raw_{raw} {}
  // Checks text that may not be valid. Throws Error.
  static JsonValue parse(std::string_view text);

  std::string_view raw() const { return raw_; }
  bool exists() const { return !raw_.empty(); }
  bool is_null() const { return raw_.starts_with('n'); }
  bool is_true() const { return raw_.starts_with('t'); }
  bool is_boolean() const { return is_true() || raw_.starts_with('f'); }
  bool is_string() const { return raw_.starts_with('"'); }
  bool is_object() const { return raw_.starts_with('{'); }
  bool is_array() const { return raw_.starts_with('['); }
  bool is_number() const { return exists() && raw_[0] >= '-' && raw_[0] <= '9'; }

  // A string's content, or the JSON text of anything else. The first form uses `scratch`, which
  // it clears, only for a string with escapes.
  std::string_view text(Buffer& scratch) const;
  std::string text() const;

  // From a number or a string of digits.
  template <typename Integer>
  std::optional<Integer> integer() const {
    return parse_integer<Integer>(is_string() ? raw_.substr(1, raw_.size() - 2) : raw_);
  }

  // An object's members, or an array's elements; none for other values.
  void read_fields(Fields& into) const;
  Fields fields() const;
  std::vector<JsonValue> elements() const;
  // A member of an object, by a scan; for one of many, use fields().
  JsonValue operator[](std::string_view name) const;

 private:
  std::string_view raw_;
};

struct Field {
  JsonValue name;  // A string.
  JsonValue value;

  bool is_named(std::string_view wanted) const;
  // "name":value as it stands in the text, spacing included.
  std::string_view raw() const {
    return {name.raw().data(), value.raw().data() + value.raw().size()};
  }
};

// The value of the first field of that name, if there is one.
JsonValue find_field(const Fields& fields, std::string_view name);

}  // namespace binlog
