#include "base/byte_cursor.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace binlog {

uint64_t ByteCursor::lenenc() {
  const uint8_t first = u8();
  if (first < 251) return first;
  if (first == 252) return u16le();
  if (first == 253) return u24le();
  if (first == 254) return u64le();
  throw Error{fmt::format("byte {} cannot start a length, at byte {}", first, offset() - 1)};
}

std::string_view ByteCursor::until_nul() {
  const std::string_view text = bytes(std::min(peek_rest().find('\0'), left()));
  skip(1);
  return text;
}

void ByteCursor::throw_overrun(size_t wanted, size_t offset, size_t left) {
  throw Error{
      fmt::format("{} bytes are needed at byte {}, where {} are left", wanted, offset, left)};
}

}  // namespace binlog
