#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"

namespace binlog {

// A DATE, DATETIME or TIMESTAMP of the stream, taken apart. Its zone is UTC until it is moved.
struct CivilTime {
  std::tm fields{};
  std::string_view fraction;  // The digits after the point, within the text.

  // Empty for a zero date, and for other text that names no day.
  static std::optional<CivilTime> parse(std::string_view text);
  void move_to_local_zone();
  // As MySQL prints a DATETIME.
  void append_to(Buffer& out) const;
};

// A rule's date_formatter or datetime_formatter, such as "yyyy-MM-dd HH:mm:ss".
class DateLayout {
 public:
  explicit DateLayout(std::string_view text);

  bool empty() const { return parts_.empty(); }
  void append(Buffer& out, const CivilTime& time) const;

 private:
  struct Part {
    char field;  // As strftime names it, or 0 for `literal`.
    char literal;
  };
  std::vector<Part> parts_;
};

}  // namespace binlog
