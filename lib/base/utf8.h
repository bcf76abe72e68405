#pragma once

#include <cstdint>

namespace binlog {

// Writes a character as one to four bytes, and returns their end.
inline char* write_utf8(char* at, char32_t point) {
  const int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  constexpr uint8_t kLeadBits[] = {0x00, 0xC0, 0xE0, 0xF0};
  *at++ = static_cast<char>(kLeadBits[following] | point >> (6 * following));
  for (int i = following - 1; i >= 0; --i) {
    *at++ = static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
  }
  return at;
}

}  // namespace binlog
