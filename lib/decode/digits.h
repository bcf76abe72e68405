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

// The text of each number, with leading zeros, as it lies in memory.
extern const std::array<uint32_t, 10'000> kFourDigits;

// `value` is below 100.
inline char* write_two_digits(char* at, uint32_t value) {
  std::memcpy(at, reinterpret_cast<const char*>(&kFourDigits[value]) + 2, 2);
  return at + 2;
}

// `value` is below 10^8.
inline uint64_t eight_digits(uint32_t value) {
  return kFourDigits[value / 10'000] | uint64_t{kFourDigits[value % 10'000]} << 32;
}

// The last `count` of eight digits.
inline char* write_last_digits(char* at, uint64_t digits, size_t count) {
  digits >>= 64 - 8 * count;
  std::memcpy(at, &digits, 8);
  return at + count;
}

// Exactly `count` digits, 1 to 9, of a value that has no more.
inline char* write_padded(char* at, uint32_t value, unsigned count) {
  if (count <= 8) return write_last_digits(at, eight_digits(value), count);
  *at = static_cast<char>('0' + value / kPowersOfTen[8]);
  return write_last_digits(at + 1, eight_digits(value % kPowersOfTen[8]), 8);
}

// `value` is below 10^8.
inline char* write_short_unsigned(char* at, uint32_t value) {
  // The bits in which a digit differs from '0'; the last digit is written even if it does not.
  constexpr uint64_t kSignificantBits = 0xFF0F'0F0F'0F0F'0F0F;
  const uint64_t digits = eight_digits(value);
  const unsigned zero_bits = std::countr_zero(digits & kSignificantBits);
  return write_last_digits(at, digits, 8 - zero_bits / 8);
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
  if (size == 1) return load_big_endian<1>(bytes);
  if (size == 2) return load_big_endian<2>(bytes);
  if (size == 4) return load_big_endian<4>(bytes);
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

}  // namespace binlog
