#include "decode/event_payload.h"

#include <fmt/core.h>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "decode/event_frame.h"

namespace binlog {

void PayloadReader::open(const Event& payload) {
  enum : uint8_t { kEnd, kSize, kCompression };
  enum : uint8_t { kZstd = 0, kNone = 255 };
  uint64_t compression = kNone;
  ByteCursor in{payload.body};
  for (uint64_t field = in.lenenc(); field != kEnd; field = in.lenenc()) {
    ByteCursor value{in.bytes(in.lenenc())};
    if (field == kCompression) compression = value.lenenc();
  }
  if (compression != kZstd && compression != kNone) {
    throw Error{fmt::format("the transaction has the unknown compression {}", compression)};
  }
  is_compressed_ = compression == kZstd;
  input_ = in.rest();
  plain_.clear();
  start_ = 0;
  zstd_.reset();
  if (!is_compressed_) plain_.append(std::exchange(input_, {}));
}

bool PayloadReader::fill(size_t size) {
  constexpr size_t kStep = 128 << 10;
  while (plain_.size() - start_ < size) {
    if (input_.empty() && zstd_.is_between_frames()) return false;
    plain_.drop_front(std::exchange(start_, 0));
    char* at = plain_.room(kStep);
    const size_t count = zstd_.decode(input_, at, kStep);
    plain_.commit(at + count);
    if (count == 0 && input_.empty()) return false;
  }
  return true;
}

std::optional<Event> PayloadReader::next() {
  if (fill(Event::kHeaderSize)) {
    const size_t size = read_event_header(plain_.view().substr(start_)).size;
    if (fill(size)) {
      return read_event_header(plain_.view().substr(std::exchange(start_, start_ + size), size));
    }
  }
  if (start_ < plain_.size() || !zstd_.is_between_frames()) {
    throw Error{"the compressed transaction ends inside an event"};
  }
  return std::nullopt;
}

}  // namespace binlog
