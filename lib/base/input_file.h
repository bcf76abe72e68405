#pragma once

#include <optional>
#include <string>

#include "base/buffer.h"
#include "base/file.h"
#include "base/wait.h"
#include "base/zstd.h"

namespace binlog {

// A file, or stdin for "-", read from start to end; zstd is recognised and decompressed.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(FileDescriptor file, std::string name);

  const std::string& name() const { return name_; }
  int fd() const { return file_.get(); }

  // Whether read() has something to give, or the end; waits as wait_readable() does.
  bool wait(Duration timeout);
  // Appends at most about `size` bytes. False at the end of the input. It may append nothing.
  bool read(Buffer& into, size_t size);

 private:
  bool read_compressed(Buffer& into, size_t size);

  FileDescriptor file_;
  std::string name_;
  bool format_known_ = false;
  std::optional<ZstdDecoder> zstd_;
  Buffer raw_;
  std::string_view undecoded_;  // Within raw_.
  bool decoder_has_more_ = false;
};

}  // namespace binlog
