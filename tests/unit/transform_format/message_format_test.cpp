#include "transform/format/message_format.h"

#include "helpers/expect.h"
#include "stream/record_parser.h"
#include "transform/format/java_text.h"
#include "transform/format/wkb.h"

namespace binlog {
namespace {

TEST(JavaText, PrintsRealsAsJavaDoes) {
  for (const auto& [json, java] : {std::pair{"0", "0.0"},
                                   {"-0", "-0.0"},
                                   {"9999999", "9999999.0"},
                                   {"10000000", "1.0E7"},
                                   {"0.001", "0.001"},
                                   {"0.00099", "9.9E-4"},
                                   {"120.50", "120.5"},
                                   {"1.5e+300", "1.5E300"},
                                   {"25e-1", "2.5"}}) {
    Buffer out;
    append_java_real(out, json);
    EXPECT_EQ(out.view(), java);
  }
}

TEST(JavaText, GivesTheShortestTwosComplement) {
  for (const auto& [decimal, hex] : {std::pair{"0", "00"},
                                     {"1.27", "7f"},
                                     {"1.28", "0080"},
                                     {"-1.28", "80"},
                                     {"-1.29", "ff7f"},
                                     {"-0.01", "ff"},
                                     {"12.5", "04e2"},
                                     {"1.234", ""},
                                     {"1e3", ""}}) {
    EXPECT_EQ(to_hex(unscaled_bytes(decimal, 2)), hex) << decimal;
  }
}

TEST(JavaText, HashesUtf16) {
  EXPECT_EQ(java_hash("polygenelubricants"), INT32_MIN);
  EXPECT_EQ(magnitude_of(INT32_MIN), 1U << 31);
  EXPECT_EQ(java_hash("é王😀"), ((0xE9 * 31 + 0x738B) * 31 + 0xD83D) * 31 + 0xDE00);
}

TEST(Wkb, TakesOnlyWkt) {
  EXPECT_EQ(to_hex(stored_geometry_of("SRID=1;GEOMETRYCOLLECTION EMPTY").value_or("")),
            "01000000010700000000000000");
  for (const char* text : {"?", "POINT(1)", "POINT(1 nan)", "LINESTRING(0 0", "POINT(1 2) "}) {
    EXPECT_FALSE(stored_geometry_of(text)) << text;
  }
}

TEST(MessageFormat, AHeldMessageKeepsItsLabelsUntilAFlushOrAReset) {
  const auto format = MessageFormat::make("maxwell");
  std::vector<std::string> labels;
  const auto emit = [&](const Message& message) {
    labels.push_back(
        join({std::to_string(message.tag), std::string{message.id}, std::string{message.order_key}},
             " "));
  };
  RecordParser parser;
  const Record& row = parser.parse(
      R"({"op":"delete","db":"a","table":"t","pos":"b.1:4","gtid":"0-1-5","seq":2,"key":{"k":9}})");
  format->add(row, emit, 7);
  format->reset();
  format->add(row, emit, 8);
  EXPECT_THAT(labels, testing::IsEmpty());
  format->flush(emit);
  EXPECT_THAT(labels, testing::ElementsAre("8 0-1-5/2 a.t:9"));
}

}  // namespace
}  // namespace binlog
