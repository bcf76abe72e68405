#include <fmt/core.h>

#include <random>

#include "decode/digits.h"
#include "decode/number_text.h"
#include "decode/string_text.h"
#include "helpers/expect.h"
#include "stream/json_value.h"

namespace binlog {
namespace {

template <typename Real>
std::string real_text(Real value) {
  Buffer out;
  append_real(out, value);
  return out.str();
}

TEST(Digits, AgreeWithTheStandardLibrary) {
  std::mt19937_64 random{1};
  for (int i = 0; i < 50'000; ++i) {
    const uint64_t value = random() >> i % 64;
    char text[kScalarRoom];
    ASSERT_EQ(std::string(text, write_unsigned(text, value)), std::to_string(value));
    const auto with_sign = static_cast<int64_t>(-value);
    ASSERT_EQ(std::string(text, write_signed(text, with_sign)), std::to_string(with_sign));
  }
}

TEST(Reals, AreShortestAndLaidOutAsTheServerDoes) {
  EXPECT_EQ(real_text(0.1F), "0.1");
  EXPECT_EQ(real_text(1e14), "100000000000000");
  EXPECT_EQ(real_text(1e15), "1e15");
  EXPECT_EQ(real_text(-2.5e-20), "-2.5e-20");
  EXPECT_EQ(real_text(5e-324), "5e-324");
}

// The vector code has a path for each range of sizes, and an odd byte can be anywhere in it.
TEST(TextWriter, FindsAnOddByteAtEveryPlace) {
  const TextWriter writer;
  Buffer out, scratch;
  for (const size_t size : {1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 64, 65, 256, 257, 4200}) {
    for (size_t place = size > 300 ? 4000 : 0; place < size; ++place) {
      for (const char odd : {'"', '\\', '\n', '\0', '\x1F', '\x7F', '\x80', '\xE4'}) {
        std::string text(size, 'a');
        text[place] = odd;
        out.clear();
        const bool is_ascii = (odd & 0x80) == 0;
        ASSERT_EQ(writer.append(out, text, scratch), is_ascii);
        if (!is_ascii) text[place] = '?';
        ASSERT_EQ(JsonValue::parse(out.view()).text(), text);
      }
    }
  }
}

TEST(Base64, ReadsBackAtEverySize) {
  std::mt19937 random{1};
  for (std::string bytes; bytes.size() < 300; bytes += static_cast<char>(random())) {
    ASSERT_EQ(from_base64(to_base64(bytes)), bytes);
  }
}

}  // namespace
}  // namespace binlog
