#include "sink/redis/slots.h"

#include <fmt/core.h>

#include <array>
#include <vector>

namespace binlog {
namespace {

// CRC-16/XMODEM, as the cluster specification has it.
constexpr auto kCrcTable = [] {
  std::array<uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
    table[byte] = static_cast<uint16_t>(crc);
  }
  return table;
}();

// For each slot, the least positive number whose digits hash to it.
std::vector<uint32_t> find_hash_tags() {
  std::vector<uint32_t> tags(kSlotCount);
  for (uint32_t number = 1, found = 0; found < kSlotCount; ++number) {
    uint32_t& tag = tags[Slots::hash(std::to_string(number))];
    if (tag != 0) continue;
    tag = number;
    ++found;
  }
  return tags;
}

}  // namespace

Slot Slots::hash(std::string_view key) {
  if (const size_t open = key.find('{'); open != std::string_view::npos) {
    const size_t close = key.find('}', open);
    if (close != std::string_view::npos && close > open + 1) {
      key = key.substr(open + 1, close - open - 1);
    }
  }
  uint16_t crc = 0;
  for (const char byte : key) crc = (crc << 8) ^ kCrcTable[(crc >> 8) ^ static_cast<uint8_t>(byte)];
  return crc % kSlotCount;
}

std::string Slots::own_key(Slot slot, std::string_view name) const {
  if (!is_cluster) return fmt::format("{}{}", kOwnKeyPrefix, name);
  static const std::vector<uint32_t> tags = find_hash_tags();
  return fmt::format("{}{{{}}}{}", kOwnKeyPrefix, tags[slot], name);
}

std::string glob_escaped(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (std::string_view{"*?[]\\"}.find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace binlog
