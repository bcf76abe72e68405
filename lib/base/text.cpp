#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace binlog {
namespace {

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
char upper_letter(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }

}  // namespace

std::string to_lower(std::string_view text) {
  std::string result{text};
  for (char& c : result) c = lower_letter(c);
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result{text};
  for (char& c : result) c = upper_letter(c);
  return result;
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return lower_letter(x) == lower_letter(y); });
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  if (text.empty()) return parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string excerpt(std::string_view text, size_t limit) {
  size_t size = std::min(limit, text.size());
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  std::string result{text.substr(0, size)};
  for (char& c : result) {
    if (static_cast<unsigned char>(c) < ' ') c = ' ';
  }
  return size < text.size() ? result + "..." : result;
}

uint64_t parse_size(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_integer<uint64_t>(text.substr(0, digits));
  const std::string unit = to_lower(trim(text.substr(digits)));
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool matches = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
    if (matches && count && *count <= UINT64_MAX >> shift) return *count << shift;
    shift += 10;
  }
  throw UsageError{fmt::format("'{}' is not a size", excerpt(text)), "write 512k, 64M or 2G"};
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double scaled = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; scaled >= 1024; scaled /= 1024) ++prefix;
  return fmt::format("{:.1f} {}iB", scaled, *prefix);
}

}  // namespace binlog
