#include "source/inspect/row_counter.h"

#include "base/error.h"
#include "decode/row_decoder.h"
#include "decode/rows_event.h"

namespace binlog {

const TableName& RowCounter::take_map(const Event& event, const LogFormat& format) {
  // A server keeps giving out new ids, and each statement repeats the maps that it needs.
  constexpr size_t kMostMaps = 1024;
  if (std::exchange(follows_rows_, false) && maps_.size() > kMostMaps) maps_.clear();
  const uint64_t id = read_table_id(event, format);
  auto known = maps_.find(id);
  if (known == maps_.end() || known->second.logged != event.body) {
    Known read{std::string{event.body}, read_table_map(event, format)};
    known = maps_.insert_or_assign(id, std::move(read)).first;
  }
  return known->second.map.name;
}

RowCounter::Rows RowCounter::count(const Event& event, const LogFormat& format) {
  follows_rows_ = true;
  const auto known = maps_.find(read_table_id(event, format));
  if (known == maps_.end()) throw Error{"a rows event has no table map before it"};
  const TableMap& map = known->second.map;
  Buffer inflated;
  return {map.name, RowsEvent{event, format, inflated}.op, count_rows(event, format, map)};
}

}  // namespace binlog
