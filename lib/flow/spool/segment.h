#pragma once

#include <optional>
#include <string>

#include "base/buffer.h"
#include "base/file.h"
#include "base/zstd.h"

namespace binlog {

// A spool is one endless run of checksummed blocks, cut into segment files. An offset counts the
// bytes since the spool was made. binlog-spool(1) has the format.

inline constexpr int kSpoolFormat = 1;

// Whole lines, or one mark.
enum class BlockKind : uint8_t { kLines = 1, kMark = 2 };

// The file of the segment that starts at `start`.
std::string segment_path(const std::string& folder, uint64_t start);
// Empty for the name of any other file.
std::optional<uint64_t> segment_start(std::string_view file_name);

// The block for `offset` that holds the zstd `frame`.
std::string encode_block(BlockKind kind, uint64_t offset, std::string_view frame);

[[noreturn]] void refuse_damaged_spool(const std::string& path, std::string_view cause);

// Reads the blocks of a segment, which may still be growing.
class SegmentReader {
 public:
  SegmentReader(const std::string& folder, uint64_t start);

  const std::string& path() const { return path_; }
  // Of the next block.
  uint64_t offset() const { return offset_; }
  void seek(uint64_t offset) { offset_ = offset; }
  bool is_at_end() const { return offset_ == end(); }

  // Moves past a block. Empty, without moving, if no sound one is there.
  std::optional<BlockKind> next();
  // Appends the text of the last block. Throws Error.
  void append_text(Buffer& out);
  [[noreturn]] void refuse_next_block() const;

 private:
  uint64_t end() const;

  std::string path_;
  FileDescriptor file_;
  uint64_t start_;
  uint64_t offset_;
  Buffer frame_;
  ZstdDecoder decoder_;
};

}  // namespace binlog
