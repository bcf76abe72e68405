#include "base/input_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

namespace binlog {
namespace {

FileDescriptor open_input(const std::string& path) {
  if (path != "-") return open_file(path, O_RDONLY);
  FileDescriptor copy{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)};
  if (!copy) throw_errno("read stdin");
  return copy;
}

size_t append_from(int fd, Buffer& into, size_t size, std::string_view name) {
  char* at = into.room(size);
  const size_t count = read_some(fd, at, size, name);
  into.commit(at + count);
  return count;
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : InputFile{open_input(path), path == "-" ? "stdin" : path} {}

InputFile::InputFile(FileDescriptor file, std::string name)
    : file_{std::move(file)}, name_{std::move(name)} {
  enlarge_pipe(fd());
}

bool InputFile::wait(Duration timeout) { return decoder_has_more_ || wait_readable(fd(), timeout); }

bool InputFile::read(Buffer& into, size_t size) {
  if (zstd_) return read_compressed(into, size);
  if (format_known_) return append_from(fd(), into, size, name_) > 0;

  const bool more = append_from(fd(), raw_, 4096, name_) > 0;
  if (more && raw_.size() < kZstdMagic.size() && kZstdMagic.starts_with(raw_.view())) return true;
  format_known_ = true;
  if (!raw_.view().starts_with(kZstdMagic)) {
    into.append(raw_.view());
    return !raw_.empty();
  }
  zstd_.emplace();
  undecoded_ = raw_.view();
  decoder_has_more_ = true;
  return read_compressed(into, size);
}

bool InputFile::read_compressed(Buffer& into, size_t size) {
  if (!decoder_has_more_) {
    raw_.clear();
    if (append_from(fd(), raw_, 128 << 10, name_) == 0) {
      if (zstd_->is_between_frames()) return false;
      throw Error{name_ + ": the zstd data is cut short", "copy the file again"};
    }
    undecoded_ = raw_.view();
  }
  try {
    char* at = into.room(size);
    const size_t count = zstd_->decode(undecoded_, at, size);
    into.commit(at + count);
    decoder_has_more_ = count == size || !undecoded_.empty();
  } catch (const Error& error) {
    throw Error{name_ + ": " + error.what(), "copy the file again"};
  }
  return true;
}

}  // namespace binlog
