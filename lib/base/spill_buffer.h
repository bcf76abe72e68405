#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "base/file.h"

namespace binlog {

// A list of byte strings that moves to a temporary file once it outgrows `memory_limit`.
class SpillBuffer {
 public:
  explicit SpillBuffer(size_t memory_limit = 4 << 20) : memory_limit_{memory_limit} {}

  // Adds `head` + `rest` as one item.
  void append(std::string_view head, std::string_view rest = {});

  // The bytes held, which is also a place between two items.
  uint64_t size() const { return spilled_ + memory_.size(); }
  bool empty() const { return size() == 0; }
  // Drops what was appended since size() was `place`.
  void truncate(uint64_t place);
  void clear() { truncate(0); }

  // Reads the items in order. The buffer must not change meanwhile.
  class Reader {
   public:
    explicit Reader(const SpillBuffer& source, uint64_t place = 0)
        : source_{source}, place_{place} {}
    // The view lasts until the next call.
    std::optional<std::string_view> next();
    uint64_t place() const { return place_; }

   private:
    std::string_view take(size_t count);

    const SpillBuffer& source_;
    uint64_t place_;
    Buffer window_;
    uint64_t window_start_ = 0;
  };

 private:
  void spill(std::string_view bytes);

  size_t memory_limit_;
  FileDescriptor file_;
  uint64_t spilled_ = 0;  // An item lies wholly in the file or wholly in memory.
  Buffer memory_;
};

}  // namespace binlog
