#include "decode/digits.h"

namespace binlog {

constexpr std::array<uint32_t, 10'000> kFourDigits = [] {
  std::array<uint32_t, 10'000> table{};
  for (uint32_t n = 0; n < table.size(); ++n) {
    table[n] = n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24 | 0x3030'3030;
  }
  return table;
}();

}  // namespace binlog
