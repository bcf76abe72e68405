#include "decode/row_decoder.h"

#include <fmt/core.h>

#include "helpers/expect.h"

// What a server will not log on request. tests/cases has the values that it will.

namespace binlog {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Optional;

std::string unhex(std::string hex) {
  std::erase(hex, ' ');
  return from_hex(hex).value_or("not hex");
}

// The table d.t, from the fields of its map in hex. It has at most 8 columns, all nullable.
struct LoggedTable {
  LoggedTable(const std::string& types, const std::string& metadata,
              const std::string& optional = "", bool mariadb = false) {
    format.dialect.mariadb = mariadb;
    const std::string body =
        unhex(fmt::format("010000000000 0000 016400 017400 {:02x}{} {:02x}{} ff {}",
                          unhex(types).size(), types, unhex(metadata).size(), metadata, optional));
    map = read_table_map({.type = EventType::kTableMap, .body = body}, format);
    table = map.has_names() ? table_from_metadata(map, nullptr) : positional_table(map);
  }

  // `rows` starts with the bitmaps of columns.
  std::string event_body(const std::string& rows) const {
    return unhex(fmt::format("010000000000 0000 0200 {:02x} {}", map.columns.size(), rows));
  }

  std::string lines(const std::string& rows, EventType type = EventType::kWriteRows) {
    const std::string body = event_body(rows);
    RowContext context{.identity = R"(,"pos":"b:4")"};
    out.clear();
    RowDecoder{map, table, options}.write_rows({.type = type, .body = body}, format, context, out);
    return out.str();
  }

  // The line of an inserted row that has no NULL, from its "after" on.
  std::string inserted(const std::string& values) {
    const std::string line = lines("ff 00" + values);
    const size_t start = line.find(R"("after":)") + 8;
    return line.substr(start, line.size() - start - 2);
  }

  LogFormat format;
  TableMap map;
  Table table;
  ValueOptions options;
  Buffer out;
};

TEST(RowDecoder, WritesMembersInTheirOrder) {
  LoggedTable logged{"01 01", "", "04 04 0161 0162  08 01 00"};
  EXPECT_EQ(logged.lines("ff ff  00 01 ff  02 02", EventType::kUpdateRows),
            R"({"op":"update","db":"d","table":"t","pos":"b:4","seq":0,"key":{"a":2},)"
            R"("old_key":{"a":1},"before":{"a":1,"b":-1},"after":{"a":2,"b":null}})"
            "\n");
}

TEST(RowDecoder, GivesAnEmptyImageItsLine) {
  EXPECT_THAT(LoggedTable("01", "").lines("00"), EndsWith("\"seq\":0,\"after\":{}}\n"));
}

TEST(RowDecoder, QuotesOnlyWhatOutgrowsADouble) {
  LoggedTable logged{"08 03 10 10", "0506 0606"};
  logged.options.bigint_as_string = true;
  EXPECT_EQ(logged.inserted("0000000000000080 ffffffff 1fffffffffffff 3fffffffffffff"),
            R"({"@1":"-9223372036854775808","@2":-1,"@3":9007199254740991,)"
            R"("@4":"18014398509481983"})");
}

TEST(RowDecoder, KeepsBytesThatCannotBeConverted) {
  EXPECT_EQ(LoggedTable("0f", "0a00").inserted("03 61ff62"),
            R"({"@1":"a?b"},"unconverted":{"after.@1":"Yf9i"})");
  EXPECT_EQ(LoggedTable("0f", "0a00", "02 01 0b").inserted("01 80"),  // ascii
            R"({"@1":"?"},"unconverted":{"after.@1":"gA=="})");
  EXPECT_EQ(LoggedTable("04", "04").inserted("0000c07f"),
            R"({"@1":null},"unconverted":{"after.@1":"AADAfw=="})");
  EXPECT_EQ(LoggedTable("ff", "01").inserted("03 010203"),
            R"({"@1":"?"},"unconverted":{"after.@1":"AQID"})");
  EXPECT_EQ(LoggedTable("f5", "01").inserted("03 0c01ff"),
            R"({"@1":"?"},"unconverted":{"after.@1":"Iv8i"})");
}

TEST(RowDecoder, GivesEditsWhereTheDocumentIsNotLogged) {
  LoggedTable logged{"01 f5", "01"};
  EXPECT_THAT(
      logged.lines("01 02  00 07  01 01 00 09 00 03242e61 03051a00", EventType::kPartialUpdateRows),
      HasSubstr(R"("before":{"@1":7},"after":{},)"
                R"("json_edits":{"after.@2":[{"op":"replace","path":"$.a","value":26}]})"));
}

TEST(RowDecoder, LeavesWholeLinesOfAnEventThatIsCutShort) {
  LoggedTable logged{"03 0f", "0a00"};
  const std::string row = "000100000003616263";
  const std::string first = logged.lines("ff" + row);
  for (size_t size = 2; size < row.size(); size += 2) {
    EXPECT_ERROR(logged.lines(fmt::format("ff{}{}", row, row.substr(0, size))), "a row of d.t");
    EXPECT_EQ(logged.out.view(), first);
  }
}

TEST(RowDecoder, RefusesBytesThatAreNoValue) {
  EXPECT_ERROR(LoggedTable("f6", "0200").inserted("e4"), "column @1: the bytes are not a DECIMAL");
  EXPECT_ERROR(LoggedTable("0a", "").inserted("ffffff"), "not a date or time");
  EXPECT_ERROR(LoggedTable("fe", "f701", "06 03 010161").inserted("02"), "has label 2");
  EXPECT_ERROR(LoggedTable("f5", "01").inserted("08 0201000700020000"), "the stored JSON");
  EXPECT_ERROR(LoggedTable("01 63", "").inserted("00"), "column @2: its type, 99, is not known");
}

TEST(RowDecoder, RefusesACollationThatItDoesNotKnow) {
  EXPECT_ERROR(LoggedTable("0f", "0a00", "02 03 fc60ea").inserted("01 61"), "collation, 60000");
}

TEST(CountRows, StepsOverValuesOfKnownSize) {
  const auto count = [](const LoggedTable& logged, const std::string& rows) {
    const std::string body = logged.event_body(rows);
    return count_rows({.type = EventType::kWriteRows, .body = body}, logged.format, logged.map);
  };
  EXPECT_EQ(count({"0f", "0a00"}, "ff  00 026162  01  00 00"), 3U);
  EXPECT_EQ(count({"0b", ""}, "ff 00 000000"), 1U);
  EXPECT_EQ(count({"0b", "", "", true}, "ff 00 000000"), std::nullopt);
}

TEST(TableMap, NamesWhatADefinitionGetsWrong) {
  const LoggedTable logged{"03 0f", "2800", "01 01 80"};
  const Table right{.columns = {{.name = "n", .is_unsigned = true},
                                {.name = "s",
                                 .type = ColumnType::kVarChar,
                                 .length = 10,
                                 .charset = &Charset::utf8mb4()}}};
  const auto mismatch_after = [&](auto change) {
    Table table = right;
    change(table.columns);
    return find_mismatch(logged.map, table);
  };
  EXPECT_EQ(find_mismatch(logged.map, right), std::nullopt);
  EXPECT_THAT(mismatch_after([](auto& columns) { columns.pop_back(); }),
              Optional(HasSubstr("has 2 columns")));
  EXPECT_EQ(mismatch_after([](auto& columns) { columns[0].is_unsigned = false; }),
            "column 1 is int unsigned in the log, but n int in the definition");
  EXPECT_THAT(mismatch_after([](auto& columns) { columns[0].nullable = false; }),
              Optional(HasSubstr("not null")));
  EXPECT_THAT(mismatch_after([](auto& columns) { columns[1].length = 40; }),
              Optional(HasSubstr("column 2")));
}

}  // namespace
}  // namespace binlog
