#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stream/mark.h"
#include "stream/record_parser.h"

namespace binlog {

// Picks the marks out of what comes back from the end of a pipeline, where the other lines may
// be in any format. It never waits, so one loop can serve several.
class MarkReader {
 public:
  struct Line {
    std::string_view text;         // Without its line end; empty if it is blank.
    const Record* mark = nullptr;  // Null for any other line.
  };

  // It does not own `fd`.
  MarkReader(int fd, std::string name);

  int fd() const { return fd_; }
  // Reads once, from a descriptor that is ready. False at the end of the input.
  bool fill();
  bool has_ended() const { return has_ended_; }
  // The next whole line of what was read; it lasts until the next call. Half a line at the end,
  // as a killed writer leaves it, is dropped. Throws Error on a damaged mark.
  std::optional<Line> next();
  // Mark::of, with the place in its errors.
  Mark parse(const Record& mark) const;

  // Of the last line: "stdin:17".
  std::string place() const;

 private:
  const Record* mark_in(std::string_view line, bool is_whole);

  int fd_;
  std::string name_;
  Buffer buffer_;
  size_t line_start_ = 0;
  size_t searched_ = 0;
  uint64_t line_number_ = 0;
  bool has_ended_ = false;
  bool awaits_end_ = false;
  RecordParser parser_;
};

}  // namespace binlog
