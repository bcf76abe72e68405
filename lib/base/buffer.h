#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace binlog {

// Growable bytes for the row path. Unlike std::string, it lets a writer claim room without
// filling it: `char* at = out.room(20); out.commit(std::to_chars(at, at + 20, n).ptr);`
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  char* data() { return begin_; }
  const char* data() const { return begin_; }
  size_t size() const { return static_cast<size_t>(end_ - begin_); }
  size_t capacity() const { return static_cast<size_t>(limit_ - begin_); }
  bool empty() const { return begin_ == end_; }
  std::string_view view() const { return {begin_, size()}; }
  std::string str() const { return std::string{view()}; }

  // The end of the content, with more than `count` writable bytes after it. Views go stale.
  char* room(size_t count) {
    if (count >= static_cast<size_t>(limit_ - end_)) [[unlikely]] {
      grow(count);
    }
    return end_;
  }
  // Makes the content end at `end`, which lies within the last room().
  void commit(char* end) { end_ = end; }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    end_ += bytes.size();
  }
  void append(char byte) {
    *room(1) = byte;
    ++end_;
  }

  void clear() { end_ = begin_; }
  void truncate(size_t new_size) { end_ = begin_ + new_size; }
  void drop_front(size_t count);

  void swap(Buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

 private:
  void grow(size_t count);

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace binlog
