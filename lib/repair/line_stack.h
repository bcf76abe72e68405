#pragma once

#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/file.h"

namespace binlog {

// Gives lines back last first. All but the newest megabyte wait in a temporary file.
// Nothing may be added once pop() has been called.
class LineStack {
 public:
  // Where to append the next whole line, with its line end.
  Buffer& top();
  // With its line end; empty when none is left. The view lasts until the next call.
  std::string_view pop();

 private:
  Buffer top_;
  FileDescriptor file_;
  std::vector<uint64_t> block_ends_{0};  // A block holds whole lines.
};

}  // namespace binlog
