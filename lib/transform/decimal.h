#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace binlog {

// A number of any size, as views into its text, so that comparing two rounds neither.
class Decimal {
 public:
  // "-12.50", "+7", ".5", "1e-3". Empty for all else.
  static std::optional<Decimal> parse(std::string_view text);

  // Negative, zero or positive.
  int compare(const Decimal& other) const;

 private:
  char digit(size_t index) const;

  int sign_ = 0;
  int64_t magnitude_ = 0;  // The power of ten just above the first digit.
  // The digits before and after the point, from the first that is not 0.
  std::string_view whole_;
  std::string_view fraction_;
};

}  // namespace binlog
