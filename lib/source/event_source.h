#pragma once

#include "decode/event.h"
#include "stream/position.h"

namespace binlog {

// Tells a file from another of the same name: after RESET MASTER or a restore, or on another
// server.
struct LogStamp {
  std::string file;
  uint32_t created = 0;
  bool operator==(const LogStamp&) const = default;
};

// The events of a log in order, checksums verified, each with its place.
class EventSource {
 public:
  EventSource() = default;
  EventSource(const EventSource&) = delete;
  virtual ~EventSource() = default;

  // Null at the end. The event lasts until the next call. An Error names the place.
  virtual const Event* next() = 0;

  const LogFormat& format() const { return format_; }
  // Where the last event starts.
  const FilePosition& start() const { return start_; }
  // Where the log goes on after it; after a rotate event, that is in the next file.
  const FilePosition& end() const { return end_; }
  // Of the file last begun.
  const LogStamp& stamp() const { return stamp_; }

 protected:
  LogStamp stamp_;
  LogFormat format_;
  FilePosition start_;
  FilePosition end_;
  Event event_;
};

}  // namespace binlog
