#include <sys/random.h>

#include <charconv>

#include "base/encoding.h"
#include "base/error.h"

namespace binlog {

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) {
    text += kDigits[byte >> 4];
    text += kDigits[byte & 15];
  }
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* at = text.data(); at != text.data() + text.size(); at += 2) {
    unsigned char byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string random_hex(size_t byte_count) {
  std::string bytes(byte_count, '\0');
  if (getentropy(bytes.data(), bytes.size()) != 0) throw_errno("get random bytes");
  return to_hex(bytes);
}

}  // namespace binlog
