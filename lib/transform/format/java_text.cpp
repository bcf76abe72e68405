#include "transform/format/java_text.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "base/utf8.h"
#include "stream/json_text.h"

namespace binlog {
namespace {

size_t character_size(char first) {
  return std::max(std::countl_one(static_cast<uint8_t>(first)), 1);
}

}  // namespace

void append_java_real(Buffer& out, std::string_view number) {
  if (number.starts_with('-')) out.append('-');
  number.remove_prefix(number.starts_with('-'));
  const size_t letter = std::min(number.find_first_of("eE"), number.size());
  const std::string_view power = number.substr(std::min(letter + 1, number.size()));
  std::string digits{number.substr(0, letter)};
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  const size_t zeros = digits.find_first_not_of('0');
  if (zeros == std::string::npos) return out.append("0.0");
  digits = digits.substr(zeros, digits.find_last_not_of('0') + 1 - zeros);
  const int64_t exponent =
      parse_integer<int32_t>(power.substr(power.starts_with('+'))).value_or(0) +
      static_cast<int64_t>(point - zeros) - 1;

  const bool is_plain = exponent >= -3 && exponent < 7;
  if (is_plain && exponent < 0) digits.insert(0, -exponent, '0');
  const size_t whole = is_plain && exponent > 0 ? exponent + 1 : 1;
  digits.resize(std::max(digits.size(), whole + 1), '0');
  out.append(digits.insert(whole, 1, '.'));
  if (is_plain) return;
  out.append('E');
  append_integer(out, exponent);
}

std::string unscaled_bytes(std::string_view decimal, size_t scale) {
  constexpr size_t kMostDigits = 512;
  const bool is_negative = decimal.starts_with('-');
  std::string digits{decimal.substr(is_negative)};
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (digits.size() > std::min(point + scale, kMostDigits) ||
      digits.find_first_not_of("0123456789") != std::string::npos)
    return {};
  digits.resize(point + scale, '0');

  // Lowest byte first, with room for the sign. Taking each digit away gives the negative.
  std::string bytes(digits.size() / 2 + 2, '\0');
  for (const char digit : digits) {
    int carry = is_negative ? '0' - digit : digit - '0';
    for (char& byte : bytes) {
      carry += static_cast<uint8_t>(byte) * 10;
      byte = static_cast<char>(carry);
      carry >>= 8;
    }
  }
  const auto sign_of = [](char byte) { return static_cast<char>(static_cast<int8_t>(byte) >> 7); };
  while (bytes.size() > 1 && bytes.back() == sign_of(bytes[bytes.size() - 2])) bytes.pop_back();
  std::ranges::reverse(bytes);
  return bytes;
}

int32_t java_hash(std::string_view utf8) {
  uint32_t hash = 0;
  while (!utf8.empty()) {
    const std::string_view character = utf8.substr(0, character_size(utf8[0]));
    uint32_t point = static_cast<uint8_t>(utf8[0]) & (0xFF >> character.size());
    for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3F);
    if (point > 0xFFFF) {
      hash = hash * 31 + 0xD7C0 + (point >> 10);
      point = 0xDC00 + (point & 0x3FF);
    }
    hash = hash * 31 + point;
    utf8.remove_prefix(character.size());
  }
  return static_cast<int32_t>(hash);
}

std::string read_as_latin1(std::string_view bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* at = text.data();
  for (const char byte : bytes) at = write_utf8(at, static_cast<uint8_t>(byte));
  text.resize(at - text.data());
  return text;
}

std::string read_as_utf8(std::string_view bytes) {
  if (is_valid_utf8(bytes)) return std::string{bytes};
  std::string text;
  while (!bytes.empty()) {
    const std::string_view character = bytes.substr(0, character_size(bytes[0]));
    const bool is_whole = is_valid_utf8(character);
    text += is_whole ? character : "\uFFFD";
    bytes.remove_prefix(is_whole ? character.size() : 1);
  }
  return text;
}

}  // namespace binlog
