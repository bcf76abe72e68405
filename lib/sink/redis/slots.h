#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace binlog {

using Slot = uint16_t;
inline constexpr size_t kSlotCount = 16384;

// What the sink keeps for itself has keys that start with this.
inline constexpr std::string_view kOwnKeyPrefix = "binlog-sink:";

// Where keys lie. Outside a cluster, all are in slot 0.
struct Slots {
  bool is_cluster = false;

  size_t count() const { return is_cluster ? kSlotCount : 1; }
  Slot of(std::string_view key) const { return is_cluster ? hash(key) : 0; }
  // A key of the sink's own in that slot, so that one transaction can write both.
  std::string own_key(Slot slot, std::string_view name) const;

  static Slot hash(std::string_view key);
};

// A pattern for SCAN that matches just `text`.
std::string glob_escaped(std::string_view text);

}  // namespace binlog
