#include "base/error.h"
#include "schema/parsed_statement.h"

namespace binlog {
namespace {

// Every table that is joined, up to the word that ends the list.
std::vector<TableName> parse_table_references(SqlCursor& in) {
  std::vector<TableName> tables{in.table_name()};
  while (!in.at_end() && !in.at("SET|WHERE|ORDER|LIMIT|RETURNING")) {
    if (in.accept("FOR JOIN|FOR ORDER BY|. SET|. WHERE|. ORDER|. LIMIT")) continue;
    if (in.accept(",|JOIN|STRAIGHT_JOIN")) {
      tables.push_back(in.table_name());
    } else {
      in.skip();
    }
  }
  return tables;
}

std::vector<TableName> parse_dml_targets(SqlCursor& in) {
  const auto accept_verb = [&](std::string_view verb) {
    if (!in.accept(verb)) return false;
    while (in.accept("LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|INTO")) {
    }
    return true;
  };
  if (accept_verb("INSERT|REPLACE")) return {in.table_name()};
  if (accept_verb("UPDATE")) return parse_table_references(in);
  if (accept_verb("LOAD")) {
    while (!in.accept("INTO TABLE")) in.skip();
    return {in.table_name()};
  }
  if (!accept_verb("DELETE")) return {};
  while (!in.accept("FROM")) in.skip();
  // In "DELETE FROM a, b USING ...", a and b may be aliases.
  SqlCursor ahead = in;
  while (!ahead.at_end() && !ahead.at("USING|JOIN|WHERE")) ahead.skip();
  if (ahead.accept("USING")) in = ahead;
  return parse_table_references(in);
}

}  // namespace

std::vector<TableName> parse_written_tables(SqlCursor in) {
  try {
    return parse_dml_targets(in);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace binlog
