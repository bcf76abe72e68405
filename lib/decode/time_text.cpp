#include "decode/time_text.h"

#include <chrono>

#include "base/error.h"
#include "decode/digits.h"

namespace binlog {
namespace {

constexpr uint64_t kMostHours = 838;

[[noreturn]] void throw_not_a_time() {
  throw Error{"the bytes are not a date or time of this type"};
}

inline char* write_ymd(char* at, uint64_t year, uint32_t month, uint32_t day) {
  if (year > 9999 || month > 12 || day > 31) throw_not_a_time();
  std::memcpy(at, &kFourDigits[year], 4);
  at[4] = '-';
  write_two_digits(at + 5, month);
  at[7] = '-';
  return write_two_digits(at + 8, day);
}

inline char* write_hms(char* at, uint64_t hour, uint32_t minute, uint32_t second) {
  if (hour > kMostHours || minute > 59 || second > 59) throw_not_a_time();
  if (hour >= 100) {
    *at++ = static_cast<char>('0' + hour / 100);
    hour %= 100;
  }
  write_two_digits(at, hour);
  at[2] = ':';
  write_two_digits(at + 3, minute);
  at[5] = ':';
  return write_two_digits(at + 6, second);
}

char* write_seconds_as_hms(char* at, uint64_t seconds) {
  return write_hms(at, seconds / 3600, seconds / 60 % 60, seconds % 60);
}

// Shows `scale` digits of a fraction that has `digits`.
inline char* write_fraction(char* at, uint32_t fraction, unsigned digits, unsigned scale) {
  if (scale == 0) return at;
  if (fraction >= kPowersOfTen[digits]) throw_not_a_time();
  *at++ = '.';
  write_padded(at, fraction, digits);
  return at + scale;
}

// Since MySQL 5.6 a fraction takes a byte for every two digits.
inline char* write_stored_fraction(char* at, const char* bytes, unsigned scale) {
  if (scale == 0) return at;
  const unsigned size = (scale + 1) / 2;
  return write_fraction(at, load_big_endian(bytes, size), 2 * size, scale);
}

// Writes the sign, and returns what is left.
uint64_t take_sign(char*& at, int64_t value) {
  if (value >= 0) return value;
  *at++ = '-';
  return -static_cast<uint64_t>(value);
}

inline char* write_bit_packed_hms(char* at, uint64_t fields) {
  return write_hms(at, fields >> 12, fields >> 6 & 63, fields & 63);
}

inline char* write_bit_packed_ymd(char* at, uint64_t fields) {
  return write_ymd(at, (fields >> 5) / 13, (fields >> 5) % 13, fields & 31);
}

inline char* write_bit_packed_datetime(char* at, uint64_t fields) {
  at = write_bit_packed_ymd(at, fields >> 17);
  *at++ = ' ';
  return write_bit_packed_hms(at, fields & 0x1FFFF);
}

char* write_instant(char* at, uint32_t seconds, uint32_t fraction, unsigned digits,
                    unsigned scale) {
  if (seconds == 0 && fraction == 0) {
    return write_fraction(write_bit_packed_datetime(at, 0), 0, digits, scale);
  }
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{seconds / 86400}}};
  at = write_ymd(at, int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
  *at++ = 'T';
  at = write_fraction(write_seconds_as_hms(at, seconds % 86400), fraction, digits, scale);
  *at++ = 'Z';
  return at;
}

char* write_stored_date(char* at, const char* bytes, unsigned /*scale*/) {
  const uint64_t fields = load_little_endian<3>(bytes);
  return write_ymd(at, fields >> 9, fields >> 5 & 15, fields & 31);
}

// With its fraction, it is one signed number, offset so that it sorts as bytes.
char* write_stored_time(char* at, const char* bytes, unsigned scale) {
  const unsigned size = (scale + 1) / 2;
  const unsigned bits = 8 * size;
  const uint64_t fields =
      take_sign(at, static_cast<int64_t>(load_big_endian(bytes, 3 + size)) - (0x80'0000LL << bits));
  at = write_bit_packed_hms(at, fields >> bits);
  return write_fraction(at, fields & ((1U << bits) - 1), 2 * size, scale);
}

char* write_stored_datetime(char* at, const char* bytes, unsigned scale) {
  at = write_bit_packed_datetime(at, load_big_endian<5>(bytes) ^ 0x80'0000'0000);
  return write_stored_fraction(at, bytes + 5, scale);
}

char* write_stored_timestamp(char* at, const char* bytes, unsigned scale) {
  const unsigned size = (scale + 1) / 2;
  return write_instant(at, load_big_endian<4>(bytes), load_big_endian(bytes + 4, size), 2 * size,
                       scale);
}

// The old types hold the decimal number hhmmss or YYYYMMDDhhmmss.
char* write_decimal_hms(char* at, uint64_t number) {
  return write_hms(at, number / 10'000, number / 100 % 100, number % 100);
}

char* write_old_time(char* at, const char* bytes, unsigned /*scale*/) {
  const uint64_t number =
      take_sign(at, static_cast<int64_t>(load_little_endian<3>(bytes) << 40) >> 40);
  return write_decimal_hms(at, number);
}

char* write_old_datetime(char* at, const char* bytes, unsigned /*scale*/) {
  const uint64_t number = load_little_endian<8>(bytes);
  const uint64_t date = number / 1'000'000;
  at = write_ymd(at, date / 10'000, date / 100 % 100, date % 100);
  *at++ = ' ';
  return write_decimal_hms(at, number % 1'000'000);
}

char* write_old_timestamp(char* at, const char* bytes, unsigned /*scale*/) {
  return write_instant(at, load_little_endian<4>(bytes), 0, 0, 0);
}

// MariaDB 5.3 counts in units of the last digit.
char* write_mariadb_time(char* at, const char* bytes, unsigned scale) {
  const int64_t unit = kPowersOfTen[scale];
  const auto stored =
      static_cast<int64_t>(load_big_endian(bytes, old_time_size(LoggedType::kOldTime, scale)));
  const uint64_t count = take_sign(at, stored - int64_t{kMostHours + 1} * 3600 * unit);
  return write_fraction(write_seconds_as_hms(at, count / unit), count % unit, scale, scale);
}

char* write_mariadb_datetime(char* at, const char* bytes, unsigned scale) {
  const uint64_t count = load_big_endian(bytes, old_time_size(LoggedType::kOldDateTime, scale));
  const uint64_t seconds = count / kPowersOfTen[scale];
  at = write_bit_packed_ymd(at, seconds / 86400);
  *at++ = ' ';
  at = write_seconds_as_hms(at, seconds % 86400);
  return write_fraction(at, count % kPowersOfTen[scale], scale, scale);
}

char* write_mariadb_timestamp(char* at, const char* bytes, unsigned scale) {
  return write_instant(at, load_big_endian<4>(bytes), load_big_endian(bytes + 4, (scale + 1) / 2),
                       scale, scale);
}

}  // namespace

TimeWriter time_writer(LoggedType type, unsigned scale) {
  using enum LoggedType;
  // clang-format off
  switch (type) {
    case kTime: return write_stored_time;
    case kDateTime: return write_stored_datetime;
    case kTimestamp: return write_stored_timestamp;
    case kOldTime: return scale == 0 ? write_old_time : write_mariadb_time;
    case kOldDateTime: return scale == 0 ? write_old_datetime : write_mariadb_datetime;
    case kOldTimestamp: return scale == 0 ? write_old_timestamp : write_mariadb_timestamp;
    default: return write_stored_date;
  }
  // clang-format on
}

uint8_t old_time_size(LoggedType type, unsigned scale) {
  constexpr std::array<uint8_t, 7> kTimeSizes = {3, 4, 4, 5, 5, 5, 6};
  constexpr std::array<uint8_t, 7> kDateTimeSizes = {8, 6, 6, 7, 7, 7, 8};
  constexpr std::array<uint8_t, 7> kTimestampSizes = {4, 5, 5, 6, 6, 7, 7};
  if (scale > 6) throw Error{"a time cannot have more than 6 fraction digits"};
  if (type == LoggedType::kOldTime) return kTimeSizes[scale];
  return type == LoggedType::kOldDateTime ? kDateTimeSizes[scale] : kTimestampSizes[scale];
}

char* write_packed_time(char* at, LoggedType type, int64_t packed) {
  const uint64_t fields = take_sign(at, packed);
  if (type == LoggedType::kDate) return write_bit_packed_ymd(at, fields >> 41);
  at = type == LoggedType::kOldTime ? write_bit_packed_hms(at, fields >> 24)
                                    : write_bit_packed_datetime(at, fields >> 24);
  return write_fraction(at, fields & 0xFF'FFFF, 6, 6);
}

}  // namespace binlog
