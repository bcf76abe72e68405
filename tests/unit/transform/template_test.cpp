#include "transform/template.h"

#include "helpers/expect.h"
#include "stream/record_parser.h"

namespace binlog {
namespace {

std::string rendered(std::string_view text, RowState state = RowState::kNew) {
  RecordParser parser;
  const Record& row = parser.parse(
      R"({"op":"update","db":"d","table":"t","seq":4,"key":{"a":"x:\\","b":2},)"
      R"("old_key":{"a":"x","b":1},"before":{"b":1,"db":"old","Same":0},"after":{"b":2,"db":"{b}"}})");
  Buffer out;
  Template{text}.render(out, row, state);
  return out.str();
}

TEST(Template, FillsItsPlaces) {
  EXPECT_EQ(rendered("{db}.{ table }.{op}#{line.seq}"), "d.t.update#4");
  EXPECT_EQ(rendered("{{{B}}} {same} {row.db} {before.b}"), "{2} 0 {b} 1");
  EXPECT_EQ(rendered("{key}"), R"(x\:\\:2)");
  EXPECT_EQ(rendered("{key} {after.db}", RowState::kOld), "x:1 old");
}

TEST(Template, NamesWhatIsWrong) {
  EXPECT_ERROR(rendered("{c}"), "needs the column 'c'");
  EXPECT_ERROR(rendered("{b"), "unclosed");
  EXPECT_ERROR(rendered("b}"), "closes nothing");
  EXPECT_ERROR(rendered("{}"), "empty name");
}

}  // namespace
}  // namespace binlog
