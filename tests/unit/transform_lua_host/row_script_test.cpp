#include "transform/lua/row_script.h"

#include "helpers/expect.h"
#include "stream/record_parser.h"

namespace binlog {
namespace {

using testing::HasSubstr;

const std::string kColumns =
    R"j({"name":"id","type":"int","nullable":false},{"name":"total","type":"decimal(9,2)","nullable":true})j";
const std::string kHead = R"("db":"a","table":"t",)";
const std::string kSchemaStart = R"({"op":"schema",)" + kHead + R"("key":["id"],"columns":[)";
const std::string kInsert =
    R"({"op":"insert",)" + kHead + R"("seq":3,"key":{"id":1},"after":{"id":1,"total":"5.50"}})";
const std::string kUpdate = R"({"op":"update",)" + kHead +
                            R"("query":"q","key":{"id":1},"before":{"id":1,"total":"1.00"},)"
                            R"("after":{"id":1,"total":"5.50"}})";

// What `body`, as that of transform(c), makes of `rows`, which follow a schema line.
std::string transformed(const std::string& body, const std::vector<std::string>& rows = {kInsert},
                        const ScriptLimits& limits = {}, bool has_schema = true) {
  const ScratchFolder folder;
  RowScript script{folder.write("f.lua", "function transform(c)\n" + body + "\nend"), limits};
  RecordParser parser;
  Buffer out;
  if (has_schema) script.apply(parser.parse(kSchemaStart + kColumns + "]}"), out);
  out.clear();
  for (const std::string& row : rows) script.apply(parser.parse(row), out);
  return out.str();
}

TEST(RowScript, WritesWhatItLeftAloneAsItCame) {
  const std::string row =
      R"({"op":"insert",)" + kHead +
      R"("query":"q","key":{"z":18446744073709551615},"after":{"z":18446744073709551615,)"
      R"("big":9007199254740993,"d":1e+30,"s":"\u00e9<","n":null,"j":null,)"
      R"("doc":{"b":[],"a":{},"c":[1.0,null,false]}},"json_null":["after.j"],"mine":1})";
  EXPECT_EQ(transformed("return c", {row}, {}, false), row + "\n");
  EXPECT_THAT(transformed("c.after.big = c.after.big + 2 c.after.j = 1 return c", {row}, {}, false),
              testing::AllOf(HasSubstr(R"("big":9007199254740995,)"),
                             testing::Not(HasSubstr("json_null"))));
}

TEST(RowScript, DropsAndMultiplies) {
  for (const char* body : {"return nil", "return false", "return {}"}) {
    EXPECT_EQ(transformed(body), "");
  }
  const std::string start = R"({"op":"insert",)" + kHead + R"("seq":3,"part":)";
  const std::string both = start + R"(0,"key":{"id":1},"after":{"id":1,"total":"5.50"}})" + "\n" +
                           start + R"(1,"key":{"id":2},"after":{"id":2,"total":"-3.00"}})" + "\n";
  EXPECT_EQ(transformed("return c, {after = {id = 2, total = -3}}"), both);
  EXPECT_EQ(transformed("return {c, false, {after = {id = 2, total = -2.999}}}"), both);
  EXPECT_ERROR(transformed("c.after.id = 2"), "transform returned nothing");
  EXPECT_ERROR(transformed("return true"), "returned a boolean, not a change");
}

TEST(RowScript, AnnouncesEachNewShapeOnce) {
  const std::string row = kInsert.substr(0, kInsert.size() - 2) + R"(,"n":2.5}})" + "\n";
  EXPECT_EQ(transformed("c.after.n = 2.5 return c", {kInsert, kInsert}),
            kSchemaStart + kColumns + R"(,{"name":"n","type":"double","nullable":true}]})" + "\n" +
                row + row);
  EXPECT_THAT(transformed("c.after.id = 'x' c.table = 'u' return c"),
              HasSubstr(R"("table":"u","key":["id"],"columns":[{"name":"id","type":"longtext")"));
  const std::string partial = R"({"op":"delete",)" + kHead + R"("key":{"id":1},"before":{"id":1}})";
  EXPECT_EQ(transformed("return c", {partial}), partial + "\n");
}

TEST(RowScript, LeavesNoTraceOfADroppedColumn) {
  const std::string out = transformed("c.after.total = nil return c", {kUpdate});
  EXPECT_THAT(out, testing::EndsWith(R"("t","key":{"id":1},"before":{"id":1},"after":{"id":1}})"
                                     "\n"));
  EXPECT_THAT(out, testing::Not(HasSubstr("total")));
  EXPECT_ERROR(transformed("c.after.id = nil return c", {kUpdate}), "lacks its key column 'id'");
}

TEST(RowScript, DerivesKeysAndImages) {
  EXPECT_THAT(transformed("c.key = {'total'} return c", {kUpdate}),
              HasSubstr(R"("key":{"total":"5.50"},"old_key":{"total":"1.00"},)"));
  EXPECT_EQ(transformed("c.op = 'delete' return c"),
            R"({"op":"delete",)" + kHead +
                R"("seq":3,"key":{"id":1},"before":{"id":1,"total":"5.50"}})" + "\n");
  EXPECT_ERROR(transformed("c.key.id = 2 return c"), "must list the names of columns");
  EXPECT_ERROR(transformed("c.op = 'mark' return c"), "change.op is 'mark'");
}

TEST(RowScript, NamesScriptLineAndRow) {
  EXPECT_ERROR(transformed("return c.nope.x"), "f.lua:2: attempt to index a nil value");
  EXPECT_ERROR(
      transformed("error({})"),
      R"(f.lua:2: the script raised a table as its error (in the insert of a.t {"id":1}))");
  EXPECT_ERROR(transformed("return )"), "f.lua:2: ");
  EXPECT_ERROR(transformed("os.exit(0)"), "f.lua:2: a script cannot exit");
  EXPECT_ERROR(transformed("c.after.x = c return c"), "holds itself");
  EXPECT_ERROR(transformed("c.after.x = 0/0 return c"), "JSON has no number");
  EXPECT_ERROR(transformed("c.after.x = '\\255' return c"), "not UTF-8");
}

TEST(RowScript, IsHeldToItsLimits) {
  for (const char* endless :
       {"while true do end", "while true do pcall(function() while true do end end) end",
        "coroutine.wrap(function() while true do end end)()",
        "while true do coroutine.resume(coroutine.create(function() repeat until false end)) "
        "end"}) {
    EXPECT_ERROR(transformed(endless, {kInsert}, {.time = Duration{50}}),
                 "f.lua:2: the script ran for more than 50ms");
  }
  EXPECT_ERROR(
      transformed("t = {} while true do t[#t + 1] = {} end", {kInsert}, {.memory = 1 << 20}),
      "f.lua:2: the script needs more than 1");
  EXPECT_ERROR(
      transformed("for i = 1, 60 do c.after.x = {c.after.x or 0, c.after.x or 0} end return c",
                  {kInsert}, {.memory = 1 << 20}),
      "results need more than 1");
  EXPECT_ERROR(transformed("local function f() return f() + 1 end f()"), "stack overflow");
}

TEST(RowFunction, GivesText) {
  const ScratchFolder folder;
  const std::string path = folder.write(
      "s.lua",
      "\xEF\xBB\xBF#!lua\r\nfunction pick(row, db) return row.id and row.id * 4 / 2 or db end");
  RowFunction pick{path, "pick"};
  RecordParser parser;
  const Record& row = parser.parse(kInsert);
  EXPECT_EQ(pick.call(row, row.key), "2");
  EXPECT_EQ(pick.call(row, JsonValue{"{}"}), "a");
  EXPECT_ERROR(pick.call(row, JsonValue{R"({"id":null})"}), "s.lua:2: attempt to perform arith");
  EXPECT_ERROR(RowFunction(path, "shard"), "defines no global function shard");
}

}  // namespace
}  // namespace binlog
