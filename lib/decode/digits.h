#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

// Decimal digits for the row path. Each function returns the end of what it wrote, and may
// scribble on the 8 bytes after that.

namespace binlog {

inline constexpr std::array<uint32_t, 10> kPowersOfTen = {
    1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

inline constexpr auto kDigitPairs = [] {
  std::array<char, 200> pairs{};
  for (size_t i = 0; i < 100; ++i) {
    pairs[2 * i] = static_cast<char>('0' + i / 10);
    pairs[2 * i + 1] = static_cast<char>('0' + i % 10);
  }
  return pairs;
}();

// `value` is below 100.
inline char* write_two_digits(char* at, uint32_t value) {
  std::memcpy(at, &kDigitPairs[2 * value], 2);
  return at + 2;
}

// A number below 10^8 as one digit a byte, the leading one lowest. All the lanes of a word are
// divided at once, by multiplying.
inline uint64_t spread_digits(uint32_t value) {
  const uint64_t fours = value / 10'000 | uint64_t{value % 10'000} << 32;
  const uint64_t hundreds = (fours * 10'486 >> 20) & 0x0000'007F'0000'007F;
  const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const uint64_t tens = (twos * 103 >> 10) & 0x000F'000F'000F'000F;
  return tens | (twos - 10 * tens) << 8;
}

inline char* write_spread(char* at, uint64_t digits, unsigned count) {
  const uint64_t text = (digits | 0x3030'3030'3030'3030) >> (64 - 8 * count);
  std::memcpy(at, &text, 8);
  return at + count;
}

// Exactly `count` digits, 1 to 9, of a value that has no more.
inline char* write_padded(char* at, uint32_t value, unsigned count) {
  if (count <= 8) return write_spread(at, spread_digits(value), count);
  *at = static_cast<char>('0' + value / kPowersOfTen[8]);
  return write_spread(at + 1, spread_digits(value % kPowersOfTen[8]), 8);
}

// `value` is below 10^8.
inline char* write_short_unsigned(char* at, uint32_t value) {
  const uint64_t digits = spread_digits(value);
  return write_spread(at, digits, 8 - std::countr_zero(digits | uint64_t{1} << 56) / 8);
}

inline char* write_unsigned(char* at, uint64_t value) {
  constexpr uint64_t kGroup = 100'000'000;
  if (value < kGroup) [[likely]] {
    return write_short_unsigned(at, value);
  }
  const uint64_t high = value / kGroup;
  at = high < kGroup ? write_short_unsigned(at, high)
                     : write_padded(write_short_unsigned(at, high / kGroup), high % kGroup, 8);
  return write_padded(at, value % kGroup, 8);
}

inline char* write_signed(char* at, int64_t value) {
  *at = '-';
  const auto bits = static_cast<uint64_t>(value);
  return write_unsigned(at + (value < 0), value < 0 ? -bits : bits);
}

// An integer of `Size` bytes that the caller has checked are there.
template <size_t Size>
uint64_t load_little_endian(const char* bytes) {
  if constexpr (std::has_single_bit(Size)) {
    uint64_t value = 0;
    std::memcpy(&value, bytes, Size);
    return value;
  } else {
    // Copying an odd size would go through memory, and stall the load that follows.
    constexpr size_t kLow = std::bit_floor(Size);
    return load_little_endian<kLow>(bytes) | load_little_endian<Size - kLow>(bytes + kLow)
                                                 << 8 * kLow;
  }
}

template <size_t Size>
uint64_t load_big_endian(const char* bytes) {
  return __builtin_bswap64(load_little_endian<Size>(bytes)) >> (64 - 8 * Size);
}

inline uint64_t load_big_endian(const char* bytes, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

}  // namespace binlog
