#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/buffer.h"

// Values as programs in Java make and print them.

namespace binlog {

// From a JSON number: 100.0, 0.001, 1.0E10, -1.234E-5. It keeps the digits that it is given.
void append_java_real(Buffer& out, std::string_view number);

// BigDecimal.unscaledValue().toByteArray(), of "-12.50" at that scale. Empty if the text is not
// digits with at most so many after a point.
std::string unscaled_bytes(std::string_view decimal, size_t scale);

// String.hashCode().
int32_t java_hash(std::string_view utf8);
// Math.abs(hash % n) is this modulo n.
constexpr uint32_t magnitude_of(int32_t hash) {
  return hash < 0 ? 0U - static_cast<uint32_t>(hash) : static_cast<uint32_t>(hash);
}

// Each byte as the character of that number.
std::string read_as_latin1(std::string_view bytes);
// With U+FFFD for each byte that is not part of a character.
std::string read_as_utf8(std::string_view bytes);

}  // namespace binlog
