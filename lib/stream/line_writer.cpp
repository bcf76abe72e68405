#include "stream/line_writer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"

namespace binlog {

LineWriter::LineWriter() : LineWriter{STDOUT_FILENO, "stdout"} {}

LineWriter::LineWriter(int fd, std::string name) : fd_{fd}, name_{std::move(name)} {
  enlarge_pipe(fd_);
}

void LineWriter::flush() {
  // Emptied first, so that a flush on the way out of a failed one repeats nothing.
  const std::string_view lines = buffer_.view();
  buffer_.clear();
  flushed_ += lines.size();
  write_all(fd_, lines, name_);
}

void sync_delivered_output() {
  struct stat output {};
  if (fstat(STDOUT_FILENO, &output) != 0) throw_errno("write stdout");
  if (S_ISREG(output.st_mode) && fdatasync(STDOUT_FILENO) != 0) throw_errno("sync stdout");
  if (S_ISFIFO(output.st_mode)) {
    log_warning_once("lines that no sink took count as delivered once they are written to stdout",
                     "what the pipe holds at a crash is lost: make its reader a sink");
  }
}

}  // namespace binlog
