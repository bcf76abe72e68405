#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace binlog {

// Letter case is ASCII's throughout.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);

std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);

// Empty parts are kept; empty text has no parts.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// The start of `text` on one line, to quote in a message.
std::string excerpt(std::string_view text, size_t limit = 80);

// Empty unless all of `text` is a decimal number that fits.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// "512", "64k", "10MiB", "2G": powers of 1024. Throws UsageError.
uint64_t parse_size(std::string_view text);
std::string format_size(uint64_t bytes);

}  // namespace binlog
