#include "schema/charset.h"

#include "helpers/expect.h"
#include "schema/charset_facts.h"

// tests/cases/charset-every-*.sql compare every code and collation with running servers.

namespace binlog {
namespace {

// The text of bytes given in hex, and whether some were lost.
std::string charset_reading(std::string_view charset, std::string_view hex) {
  Buffer out;
  const bool is_exact = Charset::by_name(charset)->append_utf8(out, from_hex(hex).value_or(""));
  return out.str() + (is_exact ? "" : " (lost)");
}

TEST(Charset, IsFoundByNameAndCollation) {
  EXPECT_EQ(Charset::by_name("UTF8")->name(), "utf8mb3");
  EXPECT_EQ(Charset::by_collation_name("Latin1_German1_ci")->name(), "latin1");
  EXPECT_EQ(Charset::by_collation_name("binary"), &Charset::binary());
  EXPECT_EQ(Charset::by_collation_id(255), &Charset::utf8mb4());
  EXPECT_EQ(Charset::by_collation_id(2304), &Charset::utf8mb4());
  EXPECT_EQ(Charset::by_collation_id(1032)->name(), "latin1");
  EXPECT_EQ(Charset::by_name("ebcdic"), nullptr);
  EXPECT_EQ(Charset::by_collation_name("uca1400_ai_ci"), nullptr);
  EXPECT_EQ(Charset::by_collation_id(0), nullptr);
}

TEST(Charset, ConvertsFromUtf8) {
  const auto hex_of = [](const char* charset, const char* text) {
    return to_hex(Charset::by_name(charset)->from_utf8(text));
  };
  EXPECT_EQ(hex_of("latin1", "a€中"), "61803f");
  EXPECT_EQ(hex_of("ujis", "é中"), "8fabb1c3e6");
  EXPECT_EQ(hex_of("gb18030", "ÿ😀"), "81308b379439fc36");
  EXPECT_EQ(hex_of("utf16le", "a😀"), "61003dd800de");
  EXPECT_EQ(hex_of("ucs2", "😀"), "003f");
  EXPECT_EQ(hex_of("utf8", "é😀"), "c3a93f");
}

TEST(Charset, ConvertsAsTheServerDoes) {
  EXPECT_EQ(charset_reading("latin1", "8081e9"), "€\u0081é");
  EXPECT_EQ(charset_reading("sjis", "5c7e955cb1"), "\\~表ｱ");
  EXPECT_EQ(charset_reading("ujis", "8fb0a18ffefe"), "丂\uE757");
  EXPECT_EQ(charset_reading("gb18030", "813081309439fc36d6d0"), "\u0080😀中");
  EXPECT_EQ(charset_reading("swe7", "5b7d"), "Äå");
  EXPECT_EQ(charset_reading("utf16", "0041d83dde00"), "A😀");
  EXPECT_EQ(charset_reading("utf16le", "41003dd800de"), "A😀");
  EXPECT_EQ(charset_reading("utf32", "0001f600"), "😀");
}

TEST(Charset, SaysWhenBytesAreLost) {
  EXPECT_EQ(charset_reading("ascii", "41e942"), "A?B (lost)");
  EXPECT_EQ(charset_reading("gbk", "a14041d6"), "?A? (lost)");
  EXPECT_EQ(charset_reading("tis620", "ff"), "\uFFFD (lost)");
  EXPECT_EQ(charset_reading("utf8mb4", "c080eda080e4b8"), "????? (lost)");
  EXPECT_EQ(charset_reading("ucs2", "d80000"), "?? (lost)");
  EXPECT_EQ(charset_reading("utf32", "00110000"), "? (lost)");
}

TEST(Charset, KeepsATrailingBackslashInItsCharacter) {
  EXPECT_EQ(Charset::by_name("gbk")->character_size("\x95\\'"), 2);
  EXPECT_EQ(Charset::by_name("gbk")->character_size("\x95'"), 1);
  EXPECT_EQ(Charset::by_name("latin1")->character_size("\x95\\"), 1);
}

TEST(Charset, EveryOneCanBeLoaded) {
  for (const CharsetFacts& facts : all_charset_facts()) {
    EXPECT_THAT(charset_reading(facts.name, "00000041"),
                testing::EndsWith(facts.name == "utf16le" ? "\u4100" : "A"));
  }
}

}  // namespace
}  // namespace binlog
