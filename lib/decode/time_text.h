#pragma once

#include <cstdint>

#include "decode/logged_column.h"

// Stored dates and times as text, without quotes. `bytes` has as many as the type and `scale`
// call for, and `at` has kScalarRoom. Bytes that are no such value throw Error.

namespace binlog {

using TimeWriter = char* (*)(char* at, const char* bytes, unsigned scale);

// The writer for a DATE, TIME, DATETIME or TIMESTAMP. An old type with a scale is MariaDB 5.3's.
TimeWriter time_writer(LoggedType type, unsigned scale);

// The bytes of a value of an old type, which a table map does not give when it has a fraction.
uint8_t old_time_size(LoggedType type, unsigned scale);

// A date or time as it is inside JSON, where `type` is kDate or one of the old ones.
char* write_packed_time(char* at, LoggedType type, int64_t packed);

}  // namespace binlog
