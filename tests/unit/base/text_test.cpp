#include "base/text.h"

#include "base/time.h"
#include "base/url.h"
#include "helpers/expect.h"

namespace binlog {
namespace {

using testing::ElementsAre;

TEST(Text, SplitKeepsEmptyParts) {
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(split("", ','), ElementsAre());
}

TEST(Text, ExcerptCutsBetweenCharacters) { EXPECT_EQ(excerpt("a\nbé", 4), "a b..."); }

TEST(Text, Sizes) {
  EXPECT_EQ(parse_size("64k"), 65536U);
  EXPECT_EQ(parse_size("2 GiB"), 2ULL << 30);
  EXPECT_ERROR(parse_size("99999999999T"), "is not a size");
  EXPECT_EQ(format_size(3 << 19), "1.5 MiB");
}

TEST(Encoding, Base64RoundTripsEveryLength) {
  std::string bytes;
  for (int i = 0; i < 10; ++i, bytes += static_cast<char>(i * 29)) {
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  }
  for (const char* bad : {"abc", "a=bc", "a===", "ab!d"}) EXPECT_FALSE(from_base64(bad)) << bad;
}

TEST(Time, SpellingsOfOneMoment) {
  for (const char* text : {"2026-01-05T10:00:00Z", "2026-01-05 11:00+01:00", "2026/1/5 10:00 UTC",
                           "2026-01-05t04:30:00.000-0530", " 2026.01.05 18:00:00 +08\r"}) {
    EXPECT_EQ(format_time(parse_time(text)), "2026-01-05T10:00:00Z") << text;
  }
  EXPECT_EQ(format_time(parse_time("2024-02-29T23:59:59.12Z")), "2024-02-29T23:59:59.120000Z");
}

TEST(Time, RefusesWhatItWouldHaveToGuess) {
  for (const char* text : {"01/05/2026", "2026-02-30", "2026-01-05 25:00", "2026-01-05 10", ""}) {
    EXPECT_ERROR(parse_time(text), "is not a time") << text;
  }
}

TEST(Time, Durations) {
  EXPECT_EQ(parse_duration("1h30m"), Duration{5'400'000});
  EXPECT_EQ(parse_duration("1.5"), Duration{1500});
  EXPECT_EQ(parse_duration("250MS"), Duration{250});
  for (const char* text : {"", "soon", "-1s", "1h30", "nan", "9999999d"}) {
    EXPECT_ERROR(parse_duration(text), "is not a duration") << text;
  }
  EXPECT_EQ(format_duration(Duration{5'400'000}), "1h30m");
}

TEST(Url, HasSeveralHostsAndEscapes) {
  const Url url = Url::parse("Redis://me:p@ss%2F@a:1,[::1]:2,c/3?x=%20&y");
  EXPECT_EQ(url.password, "p@ss/");
  EXPECT_EQ(url.parameters.at("x"), " ");
  EXPECT_EQ(url.redacted(), "redis://me@a:1,[::1]:2,c/3");
}

TEST(Url, ErrorsNeverQuoteThePassword) {
  for (const char* text : {"mysql://u:secret/x@h", "u:secret@h", "mysql://u:secret%zz@h",
                           "mysql://u:1?secret@h", "mysql://u:secret"}) {
    const std::string said = error_of([&] { Url::parse(text); });
    EXPECT_NE(said, "") << text;
    EXPECT_THAT(said, testing::Not(testing::HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace binlog
