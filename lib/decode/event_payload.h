#pragma once

#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "base/zstd.h"
#include "decode/event.h"

namespace binlog {

// The events inside MySQL's compressed transactions, one at a time and in bounded memory.
class PayloadReader {
 public:
  // The payload event must outlive the reading.
  void open(const Event& payload);
  // The result lasts until the next call. Throws Error on damage.
  std::optional<Event> next();

 private:
  // False if the payload ends first.
  bool fill(size_t size);

  ZstdDecoder zstd_;
  bool is_compressed_ = false;
  std::string_view input_;
  Buffer plain_;
  size_t start_ = 0;  // Of the next event, in plain_.
};

}  // namespace binlog
