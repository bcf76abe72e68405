#pragma once

#include <cstdint>
#include <string_view>

namespace binlog {

// The bits of a logged sql_mode that change how DDL reads.
inline constexpr uint64_t kModeRealAsFloat = 1U << 0;
inline constexpr uint64_t kModeAnsiQuotes = 1U << 2;
inline constexpr uint64_t kModeOracle = 1U << 9;
inline constexpr uint64_t kModeMssql = 1U << 10;
inline constexpr uint64_t kModeMaxDb = 1U << 12;
inline constexpr uint64_t kModeNoBackslashEscapes = 1U << 20;

// From what SET sql_mode takes. Names that both servers do not have are left out.
uint64_t parse_sql_mode(std::string_view text);

}  // namespace binlog
