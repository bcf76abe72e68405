#include "repair/counters.h"

#include <fmt/core.h>

#include <algorithm>

#include "stream/json_text.h"
#include "stream/record_parser.h"
#include "stream/schema_line.h"

namespace binlog {
namespace {

// The text of an integer or a DECIMAL, which the server computes with exactly; else empty.
std::string exact_number(JsonValue value) {
  const std::string text = value.text();
  return text.find_first_not_of("-.0123456789") == std::string::npos ? text : "";
}

class CounterRebase {
 public:
  CounterRebase(const std::vector<CounterColumn>& counters, Connection& shard)
      : counters_{counters}, shard_{shard} {
    shard.execute("SET sql_mode = 'NO_UNSIGNED_SUBTRACTION', time_zone = '+00:00'");
  }

  std::string rebased(std::string_view line) {
    const Record& record = parser_.parse(line);
    if (record.op == Op::kSchema) schemas_[record.table_name()] = TableSchema::of(record);
    if (record.op != Op::kUpdate || !record.key.exists() || record.old_key.exists()) {
      return std::string{line};
    }
    // By their places in the line: the length of a value, and its new text.
    std::map<size_t, std::pair<size_t, std::string>> edits;
    for (const TableSchema::Entry& column : schemas_.at(record.table_name()).columns) {
      const JsonValue before = record.before[column.name];
      const JsonValue after = record.after[column.name];
      if (!is_counter(record, column) || before.raw() == after.raw() ||
          exact_number(before).empty() || exact_number(after).empty()) {
        continue;
      }
      const std::string& drift = drift_of(record, column.name);
      for (const JsonValue value : {before, after}) {
        const std::string moved =
            shard_.query(fmt::format("SELECT CAST({} AS DECIMAL(65, {})) + ({})",
                                     exact_number(value), scale_of(value), drift))[0][0];
        edits[value.raw().data() - record.line.data()] = {
            value.raw().size(), value.is_string() ? json_string(moved) : moved};
      }
    }
    std::string edited{record.line};
    for (auto edit = edits.rbegin(); edit != edits.rend(); ++edit) {
      edited.replace(edit->first, edit->second.first, edit->second.second);
    }
    return edited;
  }

 private:
  static size_t scale_of(JsonValue value) {
    const std::string text = value.text();
    const size_t dot = text.find('.');
    return dot == std::string::npos ? 0 : text.size() - dot - 1;
  }

  bool is_counter(const Record& row, const TableSchema::Entry& column) const {
    return (column.base_type() == "decimal" || column.base_type().ends_with("int")) &&
           std::ranges::any_of(counters_, [&](const CounterColumn& counter) {
             return equals_ignoring_case(counter.name, column.name) &&
                    counter.tables.matches(row.db, row.table);
           });
  }

  // How far the column is from what the part left in it, which the first line for its row tells.
  const std::string& drift_of(const Record& row, const std::string& column) {
    const std::string source = fmt::format("{} WHERE {}", row.table_name().quoted(), row_key(row));
    const auto [drift, is_new] = drifts_.try_emplace({source, column}, "0");
    if (is_new) {
      const auto found =
          shard_.query(fmt::format("SELECT {} - ({}) FROM {}", quote_identifier(column),
                                   exact_number(row.before[column]), source));
      if (!found.empty() && !found[0][0].empty()) drift->second = found[0][0];
    }
    return drift->second;
  }

  std::string row_key(const Record& row) const {
    std::vector<std::string> terms;
    for (const auto& [name, value] : row.key.fields()) {
      const std::string_view type = schemas_.at(row.table_name()).find(name.text())->base_type();
      std::string text = value.text();
      if (type == "timestamp" && text.ends_with('Z')) text.pop_back();
      if (value.is_string() && type != "decimal") text = shard_.quote(text);
      if (type.ends_with("binary") || type.ends_with("blob"))
        text = fmt::format("FROM_BASE64({})", text);
      terms.push_back(quote_identifier(name.text()) + " = " + text);
    }
    return join(terms, " AND ");
  }

  const std::vector<CounterColumn>& counters_;
  Connection& shard_;
  RecordParser parser_;
  std::map<TableName, TableSchema> schemas_;
  std::map<std::pair<std::string, std::string>, std::string> drifts_;
};

}  // namespace

std::string rebase_counters(const std::string& undo, const std::vector<CounterColumn>& counters,
                            Connection& shard) {
  CounterRebase rebase{counters, shard};
  std::string result;
  for (const std::string_view line : split(undo, '\n')) {
    if (!line.empty()) result += rebase.rebased(line) + '\n';
  }
  return result;
}

}  // namespace binlog
