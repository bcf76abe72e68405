#pragma once

#include <map>
#include <optional>
#include <string>

namespace binlog {

// Named UTF-8 strings that a source needs in order to resume, opaque to all other stages.
using State = std::map<std::string, std::string>;

// Changes to a State; an empty value deletes the name.
using StatePatch = std::map<std::string, std::optional<std::string>>;

inline void apply_patch(State& state, const StatePatch& patch) {
  for (const auto& [name, value] : patch) {
    if (value) {
      state[name] = *value;
    } else {
      state.erase(name);
    }
  }
}

}  // namespace binlog
