#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace binlog {

// Owns a descriptor, or none.
class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_{fd} {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_{other.release()} {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void close();

 private:
  int fd_;
};

// All of these throw Error; `name` is what the message calls the descriptor.

// With O_CLOEXEC. A file that it creates is private to its owner.
FileDescriptor open_file(const std::string& path, int flags);
// A nameless file in $TMPDIR, else /var/tmp, which unlike /tmp is seldom held in memory.
FileDescriptor open_temporary_file();

// Returns 0 at the end of the input.
size_t read_some(int fd, char* into, size_t size, std::string_view name);
void read_exactly_at(int fd, char* into, size_t size, uint64_t offset, std::string_view name);
void write_all(int fd, std::string_view bytes, std::string_view name);

std::string read_file(const std::string& path, size_t size_limit);
// A file that a person wrote: without a BOM, and with LF for CRLF. UTF-16 is refused by name.
std::string read_text_file(const std::string& path, size_t size_limit);

// Durable, and atomic: a crash leaves the old content or the new. One writer a path.
// A file that exists keeps its owner and mode.
void replace_file(const std::string& path, std::string_view content);
// Makes the creation, renaming or removal of `path` durable.
void sync_parent_folder(const std::string& path);
// Durably, with its parents, unless it exists.
void create_folders(const std::string& path);

// Fewer, larger transfers through a pipe. Does nothing to other descriptors.
void enlarge_pipe(int fd);

}  // namespace binlog
