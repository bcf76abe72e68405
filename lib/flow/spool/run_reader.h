#pragma once

#include <optional>

#include "flow/spool/spool_folder.h"
#include "stream/mark.h"
#include "stream/record_parser.h"

namespace binlog {

// Reads what a spool has yet to deliver of one run of the source, as a stream that stands alone:
// it starts with the last mark that was acknowledged and the schemas, and has a last mark.
//
// The next run may repeat changes. A sink that skips what it already has finds that out when it
// starts, so each run goes to a command of its own.
class RunReader {
 public:
  struct Step {
    const Record* mark = nullptr;  // Lasts until the next call.
    uint64_t offset = 0;           // What to acknowledge once the mark has returned.
  };

  // The folder has a backlog. Both throw Error on damage.
  explicit RunReader(const SpoolFolder& folder);
  // Appends lines, or gives a mark. Empty if no more is stored; with `is_final`, none will be.
  std::optional<Step> next(Buffer& lines, bool is_final);

  bool has_ended() const { return has_ended_; }

 private:
  BlockKind next_block();
  Mark read_mark();
  void recall_schemas();
  bool begins_run(const Mark& mark) const;
  Step step_of(const Buffer& mark_line, uint64_t offset);
  Step close_run(uint64_t offset);

  const SpoolFolder& folder_;
  SegmentReader segment_;
  RecordParser parser_;
  Buffer text_;
  std::optional<Mark> last_;
  // What comes before the first block.
  Buffer repeated_mark_;
  std::map<TableName, std::string> schemas_;
  bool has_ended_ = false;
};

}  // namespace binlog
