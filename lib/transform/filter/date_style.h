#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "stream/json_value.h"
#include "stream/schema_line.h"
#include "transform/zone/time_zone.h"

namespace binlog {

// How dates and times are to be shown.
struct DateStyle {
  enum class Kind : uint8_t { kOther, kDate, kDateTime, kTimestamp };

  // Each is empty or as checked_format() gives it.
  std::string date_format;
  std::string datetime_format;
  std::optional<TimeZone> zone;

  // From "unix", "unix-ms", "unix-us", a strftime pattern or "yyyy-MM-dd". Throws UsageError.
  static std::string checked_format(std::string_view text);
  static Kind kind_of(const TableSchema::Entry& column);
  // For a stream with no schema: by whether the value is spelt as the stream spells that kind.
  static Kind kind_of(JsonValue value);

  bool is_set() const { return zone || !date_format.empty() || !datetime_format.empty(); }
  bool changes(Kind kind) const;
  // These two are for a kind that it changes().
  void describe(TableSchema::Entry& column, Kind kind) const;
  void append(Buffer& out, JsonValue value, Kind kind) const;

 private:
  const std::string& format_of(Kind kind) const {
    return kind == Kind::kDate ? date_format : datetime_format;
  }
};

}  // namespace binlog
