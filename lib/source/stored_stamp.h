#pragma once

#include "schema/state.h"
#include "source/event_source.h"

namespace binlog {

// The stamp of the file that a checkpoint's position is in, or was in last.
class StoredStamp {
 public:
  explicit StoredStamp(const State& state);

  // Throws Error if `found` is of another file of the same name.
  void require_same_file(const LogStamp& found) const;
  void move_to(const LogStamp& stamp);
  // 0 unless it is of that file.
  uint32_t created(const std::optional<FilePosition>& position) const {
    return position && position->file == stamp_.file ? stamp_.created : 0;
  }
  void add_changes(StatePatch& patch);

 private:
  LogStamp stamp_;
  bool has_moved_ = false;
};

}  // namespace binlog
