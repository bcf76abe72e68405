#pragma once

#include <string>
#include <string_view>

#include "sink/sql/engine.h"
#include "sink/sql/options.h"
#include "stream/schema_line.h"

namespace binlog {

// What a column type can hold, whichever database spells it.
struct SqlType {
  // clang-format off
  enum class Family : uint8_t {
    kUnknown, kInteger, kDecimal, kReal, kDate, kDateTime, kTimestamp, kTime,
    kText, kLabels, kBytes, kJson, kVector, kSpatial,
  };
  // clang-format on
  static constexpr uint64_t kUnlimited = UINT32_MAX;

  Family family = Family::kUnknown;
  uint64_t size = 0;   // Bits of a number, digits before a decimal's point, characters or bytes.
  uint64_t scale = 0;  // Digits after the point.
  bool is_unsigned = false;
  std::string text;

  // As a `schema` line or MySQL spells it.
  static SqlType of(std::string_view text);
  static SqlType of(std::string_view text, const SqlEngine& engine);

  bool is_dated() const { return family >= Family::kDate && family <= Family::kTimestamp; }
  bool is_float() const { return family == Family::kReal && size == 32; }
  bool is_large() const { return size == kUnlimited; }
  // Whether each value of `other` fits. An unknown type is taken to hold anything.
  bool holds(const SqlType& other) const;
};

// The type that --create gives a column of the source; for MySQL with its character set.
std::string mapped_type(const TableSchema::Entry& column, bool is_key, const SqlEngine& engine,
                        const SqlOptions& options);

}  // namespace binlog
