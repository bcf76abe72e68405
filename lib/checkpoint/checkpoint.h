#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stream/mark.h"

namespace binlog {

// What a store holds. Its revision is 0 while it holds nothing, and grows with each commit.
struct Checkpoint : ResumeState {
  std::optional<UnixMicros> stored;  // When the last commit was.
};

// One atomic change to a checkpoint.
struct CheckpointChange {
  std::optional<Position> position;           // Empty keeps the stored one.
  std::vector<std::string> dropped_prefixes;  // State whose names start so goes first.
  StatePatch state;

  void apply_to(Checkpoint& checkpoint) const;
};

// One line of JSON, as `show --json` prints it and as `run` hands it to a source.
std::string checkpoint_json(const Checkpoint& checkpoint, const std::optional<std::string>& leader,
                            bool with_state);
// Throws Error.
ResumeState parse_checkpoint_json(std::string_view text);

// For a person: a line for each fact.
std::string checkpoint_text(const Checkpoint& checkpoint, const std::optional<std::string>& leader,
                            bool with_state);

}  // namespace binlog
