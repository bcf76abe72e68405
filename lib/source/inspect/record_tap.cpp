#include "source/inspect/record_tap.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "source/tailer.h"
#include "stream/record_parser.h"

namespace binlog {
namespace {

// Holds one transaction's lines, on disk because there may be millions.
class StagedLines {
 public:
  LineWriter& writer() { return writer_; }

  void drain(const std::function<void(const Record&)>& take) {
    constexpr uint64_t kChunk = 256 << 10;
    const uint64_t size = writer_.size() - std::exchange(drained_, writer_.size());
    if (size == 0) return;
    writer_.flush();
    for (uint64_t done = 0; done < size; done += kChunk) {
      const size_t count = std::min(kChunk, size - done);
      size_t searched = text_.size();
      char* at = text_.room(count);
      read_exactly_at(file_.get(), at, count, done, kName);
      text_.commit(at + count);
      size_t start = 0;
      for (size_t end; (end = text_.view().find('\n', searched)) != std::string_view::npos;) {
        const Record& record = parser_.parse(text_.view().substr(start, end - start));
        if (record.op != Op::kMark) take(record);
        start = searched = end + 1;
      }
      text_.drop_front(start);
    }
    if (lseek(file_.get(), 0, SEEK_SET) != 0) throw_errno("rewind a temporary file");
  }

 private:
  static constexpr const char* kName = "a temporary file";

  FileDescriptor file_ = open_temporary_file();
  LineWriter writer_{file_.get(), kName};
  uint64_t drained_ = 0;
  Buffer text_;
  RecordParser parser_;
};

}  // namespace

void tap_records(const TailOptions& options, std::optional<ResumeState> resume,
                 std::unique_ptr<Feed> feed, LineWriter& out,
                 const std::function<void(const Record&)>& take) {
  StagedLines staged;
  Tailer tailer{options, std::move(resume), staged.writer(), std::move(feed)};
  tailer.run([&] {
    while (!stop_requested() && tailer.step()) {
      staged.drain(take);
      if (!out.buffer().empty()) out.flush();
    }
  });
}

}  // namespace binlog
