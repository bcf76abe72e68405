#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/input_file.h"
#include "stream/record_parser.h"

namespace binlog {

// The input had marks, and ended without the last one: a stage before this one failed.
class CutShortError : public Error {
  using Error::Error;
};

// Reads the stream from files, one after another; "-", or no file at all, is stdin.
// After a stop request it reads on, so that the pipeline drains behind its source, and gives up
// only when a pipe has been silent for some seconds.
class RecordReader {
 public:
  explicit RecordReader(std::vector<std::string> paths);

  // `action` runs when the input has nothing ready: the time to flush. It returns how long the
  // reader may wait before calling it again, mostly kForever. A signal also makes it run again.
  void when_idle(std::function<Duration()> action) { idle_action_ = std::move(action); }
  // What it waits for, for an idle action that has descriptors of its own to wait for.
  int fd() const { return file_ ? file_->fd() : -1; }

  // Null at the end. The record lasts until the next call. Throws Error naming file and line, or
  // CutShortError; what came before either is whole and may be flushed.
  const Record* next();

  // Of the last record: "stdin:17".
  std::string place() const;
  // The same in a form that is cheap to keep, for a message that may come later.
  struct Place {
    size_t file;
    uint64_t line;
  };
  Place where() const { return {next_path_ - 1, line_number_}; }
  std::string place(Place where) const;
  bool saw_marks() const { return saw_marks_; }

 private:
  std::optional<std::string_view> next_line();
  bool fill();
  bool wait_for_input();

  std::vector<std::string> paths_;
  size_t next_path_ = 0;
  std::optional<InputFile> file_;
  bool file_ended_ = true;
  uint64_t line_number_ = 0;
  Buffer buffer_;
  size_t line_start_ = 0;
  size_t searched_ = 0;  // No line end lies between line_start_ and here.
  RecordParser parser_;
  std::function<Duration()> idle_action_;
  bool saw_marks_ = false;
  bool awaits_end_ = false;
};

}  // namespace binlog
