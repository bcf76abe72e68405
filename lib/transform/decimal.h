#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace binlog {

// "-12.5" as -12500000: the quick way for most numbers. Empty beyond 12 digits before the point
// or 6 after it, and for any other spelling.
inline std::optional<int64_t> parse_millionths(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  if (text.empty() || text.size() > 18 || text[0] == '.') return std::nullopt;
  int64_t value = 0;
  size_t whole = text.size();
  for (size_t i = 0; i < text.size(); ++i) {
    if (static_cast<uint8_t>(text[i] - '0') < 10) {
      value = value * 10 + (text[i] - '0');
    } else if (text[i] == '.' && whole == text.size()) {
      whole = i;
    } else {
      return std::nullopt;
    }
  }
  const size_t decimals = text.size() - whole - (whole < text.size());
  if (whole > 12 || decimals > 6) return std::nullopt;
  constexpr int64_t kScales[] = {1'000'000, 100'000, 10'000, 1000, 100, 10, 1};
  return (is_negative ? -value : value) * kScales[decimals];
}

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
