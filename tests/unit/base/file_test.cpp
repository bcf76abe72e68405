#include "base/file.h"

#include <random>

#include "base/byte_cursor.h"
#include "base/input_file.h"
#include "base/spill_buffer.h"
#include "helpers/expect.h"

namespace binlog {
namespace {

std::string content_of(const std::string& path) {
  InputFile file{path};
  Buffer content;
  while (file.read(content, 1000)) {
  }
  return content.str();
}

TEST(ByteCursor, AnOverrunNamesItsOffset) {
  ByteCursor in{"\x01\x02\x03"};
  EXPECT_EQ(in.big_endian(2), 0x0102U);
  EXPECT_ERROR(in.u16le(), "at byte 2");
  EXPECT_ERROR(ByteCursor{"abc"}.until_nul(), "at byte 3");
}

TEST(File, TextFilesLoseBomAndCarriageReturns) {
  const ScratchFolder folder;
  EXPECT_EQ(read_text_file(folder.write("a", "\xEF\xBB\xBFx\r\ny\r"), 100), "x\ny\r");
  EXPECT_ERROR(read_text_file(folder.write("b", "\xFF\xFEx"), 100), "UTF-16");
  EXPECT_ERROR(read_text_file(folder.write("c", "12345"), 4), "larger than the limit");
}

TEST(InputFile, ReadsPlainAndZstdAlike) {
  const ScratchFolder folder;
  for (const size_t size : {0, 1, 1000, 2000, 300'000}) {
    const std::string bytes(size, '(');
    EXPECT_EQ(content_of(folder.write("plain", bytes)), bytes);
    const std::string frame = zstd_compress(bytes);
    EXPECT_EQ(content_of(folder.write("two", frame + frame)), bytes + bytes);
    EXPECT_ERROR(content_of(folder.write("cut", frame.substr(0, frame.size() - 1))), "cut short");
  }
}

TEST(SpillBuffer, BehavesAsAList) {
  std::mt19937 random{1};
  SpillBuffer buffer{200};
  std::vector<std::string> items;
  std::vector<uint64_t> places;
  for (int step = 0; step < 1000; ++step) {
    if (!items.empty() && random() % 10 == 0) {
      const size_t kept = random() % items.size();
      buffer.truncate(places[kept]);
      items.resize(kept);
      places.resize(kept);
    } else {
      places.push_back(buffer.size());
      buffer.append(items.emplace_back(random() % 300, static_cast<char>(step)));
    }
    std::vector<std::string> read;
    SpillBuffer::Reader reader{buffer};
    while (const auto item = reader.next()) read.emplace_back(*item);
    ASSERT_EQ(read, items);
  }
}

}  // namespace
}  // namespace binlog
