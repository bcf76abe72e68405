#pragma once

#include <cstdint>
#include <string_view>

#include "stream/json_value.h"

namespace binlog {

// One value, as go-mysql-transfer's templates and scripts see it.
struct Cell {
  enum class Kind : uint8_t {
    kNull,
    kInteger,
    kReal,  // FLOAT, DOUBLE or DECIMAL, with all its digits.
    kText,
    kBytes,
    kJson,  // An object, an array, true or false.
  };

  Kind kind = Kind::kNull;
  std::string_view text;

  // `scratch` is used for a string with escapes.
  static Cell of(JsonValue value, Buffer& scratch) {
    if (value.is_string()) return {Kind::kText, value.text(scratch)};
    if (!value.exists() || value.is_null()) return {};
    if (!value.is_number()) return {Kind::kJson, value.raw()};
    for (const char c : value.raw()) {
      if (c == '.' || c > '9') return {Kind::kReal, value.raw()};
    }
    return {Kind::kInteger, value.raw()};
  }

  bool is_null() const { return kind == Kind::kNull; }
  bool is_number() const { return kind == Kind::kInteger || kind == Kind::kReal; }
};

}  // namespace binlog
