#include "decode/number_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "decode/digits.h"

namespace binlog {
namespace {

// A decimal is stored in groups of nine digits, with a shorter one at each end.
constexpr unsigned kGroupDigits = 9;
constexpr uint8_t kGroupBytes[] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

[[noreturn]] void throw_not_a_decimal() { throw Error{"the bytes are not a DECIMAL of this size"}; }

// The groups of a stored decimal, whose top bit is set unless it is negative and inverted.
class DecimalGroups {
 public:
  explicit DecimalGroups(const char* bytes)
      : next_{bytes}, inversion_{(bytes[0] & 0x80) != 0 ? 0 : ~uint32_t{0}} {}

  bool is_negative() const { return inversion_ != 0; }

  [[gnu::always_inline]] uint32_t take(unsigned digits) {
    const unsigned size = kGroupBytes[digits];
    const uint32_t stored = load_big_endian(next_, size);
    const uint32_t value = stored ^ (inversion_ ^ std::exchange(sign_bit_, 0)) >> (32 - 8 * size);
    next_ += size;
    if (value >= kPowersOfTen[digits]) throw_not_a_decimal();
    return value;
  }

 private:
  const char* next_;
  uint32_t inversion_;
  uint32_t sign_bit_ = 0x8000'0000;
};

// Rewrites "d.ddde+xx".
char* lay_out_real(char* at, char* scientific, char* end) {
  if (*scientific == '-') *at++ = *scientific++;
  char* const e = end[-4] == 'e' ? end - 4 : end - 5;
  int exponent = 0;
  std::from_chars(e + 2, end, exponent);
  if (e[1] == '-') exponent = -exponent;
  const char* const tail = std::min(scientific + 2, e);  // The digits after the first.
  const int tail_size = static_cast<int>(e - tail);

  if (exponent < -15 || (exponent >= 15 && exponent >= tail_size)) {
    at = std::copy(scientific, e + 1, at);
    return write_signed(at, exponent);
  }
  if (exponent < 0) {
    at = std::copy_n("0.00000000000000", 1 - exponent, at);
    *at++ = *scientific;
    return std::copy_n(tail, tail_size, at);
  }
  *at++ = *scientific;
  at = std::copy_n(tail, std::min(exponent, tail_size), at);
  if (exponent >= tail_size) return std::fill_n(at, exponent - tail_size, '0');
  *at++ = '.';
  return std::copy_n(tail + exponent, tail_size - exponent, at);
}

template <typename Real>
char* write_shortest(char* at, Real value) {
  char text[32];
  const auto written = std::to_chars(text, std::end(text), value, std::chars_format::scientific);
  return lay_out_real(at, text, written.ptr);
}

template <typename Real>
bool append_finite(Buffer& out, Real value) {
  if (!std::isfinite(value)) {
    out.append("null");
    return false;
  }
  out.commit(write_real(out.room(kScalarRoom), value));
  return true;
}

}  // namespace

char* write_real(char* at, float value) { return write_shortest(at, value); }
char* write_real(char* at, double value) { return write_shortest(at, value); }
bool append_real(Buffer& out, float value) { return append_finite(out, value); }
bool append_real(Buffer& out, double value) { return append_finite(out, value); }

bool append_vector(Buffer& out, std::string_view bytes) {
  bool is_exact = bytes.size() % sizeof(float) == 0;
  out.append('[');
  for (size_t at = 0; at + sizeof(float) <= bytes.size(); at += sizeof(float)) {
    if (at > 0) out.append(',');
    const auto bits = static_cast<uint32_t>(load_little_endian<4>(bytes.data() + at));
    is_exact &= append_real(out, std::bit_cast<float>(bits));
  }
  out.append(']');
  return is_exact;
}

size_t decimal_size(unsigned precision, unsigned scale) {
  const auto size_of = [](unsigned digits) {
    return digits / kGroupDigits * 4 + kGroupBytes[digits % kGroupDigits];
  };
  return size_of(precision - scale) + size_of(scale);
}

char* write_decimal(char* at, const char* bytes, unsigned precision, unsigned scale) {
  DecimalGroups groups{bytes};
  *at = '-';
  at += groups.is_negative();
  const char* const first_digit = at;
  unsigned digits = (precision - scale + kGroupDigits - 1) % kGroupDigits + 1;
  for (unsigned left = precision - scale; left > 0; left -= std::exchange(digits, kGroupDigits)) {
    const uint32_t group = groups.take(digits);
    if (at != first_digit) {
      at = write_padded(at, group, kGroupDigits);
    } else if (group != 0) {
      at = write_unsigned(at, group);
    }
  }
  if (at == first_digit) *at++ = '0';
  if (scale > 0) *at++ = '.';
  for (unsigned left = scale; left > 0; left -= digits) {
    digits = std::min(left, kGroupDigits);
    at = write_padded(at, groups.take(digits), digits);
  }
  return at;
}

}  // namespace binlog
