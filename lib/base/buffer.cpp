#include "base/buffer.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace binlog {

Buffer::~Buffer() { std::free(begin_); }

void Buffer::drop_front(size_t count) {
  if (count == 0) return;
  std::memmove(begin_, begin_ + count, size() - count);
  end_ -= count;
}

void Buffer::grow(size_t count) {
  const size_t used = size();
  const size_t wanted = std::max({used + count + 1, 2 * capacity(), size_t{256}});
  auto* grown = static_cast<char*>(std::realloc(begin_, wanted));
  if (grown == nullptr) throw std::bad_alloc{};
  begin_ = grown;
  end_ = grown + used;
  limit_ = grown + wanted;
}

}  // namespace binlog
