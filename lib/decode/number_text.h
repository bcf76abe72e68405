#pragma once

#include <cstddef>
#include <string_view>

#include "base/buffer.h"

namespace binlog {

// Room enough for any number or time that this folder writes at a `char*`.
inline constexpr size_t kScalarRoom = 112;
// Columns have at most 65; a computed value inside JSON may have more.
inline constexpr unsigned kMostDecimalDigits = 90;

// The fewest digits that read back as the same finite value, laid out as the server does it:
// 0.001, 100000, 1e15, -2.5e-20.
char* write_real(char* at, float value);
char* write_real(char* at, double value);

// A FLOAT or DOUBLE. JSON has no NaN or infinity: they become null, and the result is false.
bool append_real(Buffer& out, float value);
bool append_real(Buffer& out, double value);

// The floats of a VECTOR as an array. False if append_real() was, or if bytes are left over.
bool append_vector(Buffer& out, std::string_view bytes);

// The bytes of a stored DECIMAL(precision, scale).
size_t decimal_size(unsigned precision, unsigned scale);
// Writes one, without quotes, from that many bytes. Throws Error if they are not a decimal.
char* write_decimal(char* at, const char* bytes, unsigned precision, unsigned scale);

}  // namespace binlog
