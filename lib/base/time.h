#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/wait.h"

namespace binlog {

using UnixMicros = int64_t;
inline constexpr UnixMicros kMicrosPerSecond = 1'000'000;

UnixMicros now_micros();

// ISO 8601 in UTC, with six fraction digits unless the time is a whole second.
inline constexpr size_t kLongestTimeText = 27;
char* write_time(char* at, UnixMicros time);
std::string format_time(UnixMicros time);

// "2026-01-05", "2026/1/5 10:00" or "2026-01-05T10:00:00.5+01:00", local unless it names a zone;
// or relative to the present, "-2h". Throws UsageError.
UnixMicros parse_time(std::string_view text);

// "250ms", "1.5s", "1h30m", "7d"; a bare number is seconds. Throws UsageError.
Duration parse_duration(std::string_view text);
std::string format_duration(Duration duration);

}  // namespace binlog
