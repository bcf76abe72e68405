#include "source/lost_labels.h"

#include <fmt/core.h>

#include <bit>
#include <map>
#include <set>

#include "base/log.h"
#include "base/text.h"

namespace binlog {
namespace {

constexpr int kRowsSearchedForLabels = 100000;

std::set<size_t> doubtful_labels(const Column& column) {
  std::set<size_t> places;
  if (column.charset == nullptr || column.charset->max_bytes_per_character() < 4) return places;
  for (size_t i = 0; i < column.labels.size(); ++i) {
    if (column.labels[i].find('?') != std::string::npos) places.insert(i);
  }
  return places;
}

// The labels of a value that is stored as `number` and shown as `text`, by their places.
std::map<size_t, std::string_view> labels_in_value(ColumnType type, uint64_t number,
                                                   std::string_view text) {
  if (type == ColumnType::kEnum) return {{number - 1, text}};
  std::map<size_t, std::string_view> labels;
  for (const std::string_view label : split(text, ',')) {
    labels[std::countr_zero(number)] = label;
    number &= number - 1;
  }
  return labels;
}

std::vector<Connection::Row> sample_values(Server& server, const TableName& table,
                                           const Column& column) {
  try {
    return server.connection().query(
        fmt::format("SELECT n, MIN(label) FROM (SELECT CAST({0} AS UNSIGNED) n, CONCAT({0}) label "
                    "FROM {1} LIMIT {2}) AS first_rows GROUP BY n",
                    quote_identifier(column.name), table.quoted(), kRowsSearchedForLabels));
  } catch (const ServerError&) {
    return {};  // The user may see the definition and not the rows.
  }
}

}  // namespace

void recover_labels(Server& server, const TableName& present_name, const TableName& name,
                    Catalog& catalog) {
  const std::shared_ptr<const Table> table = catalog.find(name);
  if (!table) return;
  for (Column column : table->columns) {
    std::set<size_t> doubtful = doubtful_labels(column);
    if (doubtful.empty()) continue;
    for (const Connection::Row& row : sample_values(server, present_name, column)) {
      const uint64_t number = parse_integer<uint64_t>(row[0]).value_or(0);
      for (const auto& [place, label] : labels_in_value(column.type, number, row[1])) {
        if (doubtful.erase(place) > 0) column.labels[place] = label;
      }
    }
    catalog.relabel(name, column.name, column.labels);
    if (doubtful.empty()) continue;
    log_warning(fmt::format("the server shows a label of {}.{} as '{}', where ? may be an emoji",
                            name.text(), column.name, column.labels[*doubtful.begin()]),
                "if it is, give the true labels with --schema, or set binlog_row_metadata=FULL");
  }
}

}  // namespace binlog
