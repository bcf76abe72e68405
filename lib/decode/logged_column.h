#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/table.h"

namespace binlog {

// The type codes of table maps, and of opaque values in JSON.
enum class LoggedType : uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kOldTimestamp = 7,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kOldTime = 11,
  kOldDateTime = 12,
  kYear = 13,
  kVarChar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDateTime = 18,
  kTime = 19,
  kCompressedBlob = 140,
  kCompressedVarChar = 141,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kString = 254,
  kGeometry = 255,
};

// How a value lies in a row: `size` bytes or, if `is_counted`, a length of `size` bytes and then
// that many.
struct Storage {
  uint8_t size = 0;
  bool is_counted = false;
};

// One column of a table map.
struct LoggedColumn {
  LoggedType type{};
  bool nullable = false;
  // False for a type that this release does not know, and for all the columns after one.
  bool is_readable = false;
  Storage storage;
  uint8_t scale = 0;  // Of DECIMAL and the times.
  // Bytes of CHAR and VARCHAR, bits of BIT, digits of DECIMAL, dimensions of VECTOR.
  uint32_t length = 0;

  // The rest is optional metadata.
  std::optional<bool> is_unsigned;
  std::optional<ColumnType> shape;  // Of a spatial column.
  uint32_t collation = 0;
  std::string name;
  std::vector<std::string> labels;  // In the column's character set.

  const Charset* charset() const { return Charset::by_collation_id(collation); }
  // A server's administrator can define more.
  bool has_unknown_collation() const { return collation != 0 && charset() == nullptr; }
  bool is_compressed() const {
    return type == LoggedType::kCompressedBlob || type == LoggedType::kCompressedVarChar;
  }
  // In the format from before MySQL 5.6. MariaDB may keep a fraction in it and not say so.
  bool is_old_temporal() const {
    using enum LoggedType;
    return type == kOldTime || type == kOldDateTime || type == kOldTimestamp;
  }

  // The column as far as the map tells: strings of unknown character set are text, and numbers
  // of unknown sign are signed.
  Column as_column() const;
};

}  // namespace binlog
