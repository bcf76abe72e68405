#include "source/snapshot/chunk.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include "base/log.h"

namespace binlog {
namespace {

constexpr size_t kLargestChunk = 16 << 20;

struct ChunkIsFull {};

// The column could not hold the value, so no row has it.
bool blames_value(const ServerError& error) {
  constexpr unsigned kMysqlCannotConvert = 3854;
  constexpr unsigned kMysqlImpossibleConversion = 3988;
  const unsigned code = error.code();
  return code == ER_CANT_AGGREGATE_2COLLATIONS || code == ER_WRONG_VALUE ||
         code == ER_TRUNCATED_WRONG_VALUE || code == ER_INVALID_CHARACTER_STRING ||
         code == kMysqlCannotConvert || code == kMysqlImpossibleConversion;
}

// False if the server refuses one of the keys.
bool read_rows_by_key(Chunk& chunk, std::span<const GivenValue> keys, Connection& connection,
                      SnapshotLineWriter& writer) {
  std::vector<std::string> conditions;
  for (const GivenValue& key : keys) conditions.push_back(key.literal);
  try {
    connection.stream(chunk.reading->select_all(join(conditions, " OR ")),
                      [&](Connection::RowView row) { chunk.rows.add(writer, row); });
    return true;
  } catch (const ServerError& error) {
    if (!blames_value(error)) throw;
    if (keys.size() == 1) {
      log_warning(fmt::format("{} {} is not sent again: {}", chunk.table().text(),
                              excerpt(keys[0].json), error.what()));
    }
    return false;
  }
}

void read_batch(Chunk& chunk, Connection& connection, SnapshotLineWriter& writer) {
  if (!chunk.deletes && !read_rows_by_key(chunk, chunk.keys, connection, writer)) {
    std::erase_if(chunk.keys, [&](const GivenValue& key) {
      return chunk.keys.size() == 1 || !read_rows_by_key(chunk, {&key, 1}, connection, writer);
    });
  }
  for (const GivenValue& key : chunk.keys) chunk.rows.add_absent(key.json);
}

}  // namespace

void Chunk::read(Sessions& sessions, size_t reader, const std::string& where,
                 const ValueOptions& options) {
  SnapshotLineWriter writer{*reading, options};
  if (batch != 0) return read_batch(*this, sessions.reader(reader), writer);
  Cursor last = from;
  try {
    const std::string sql = reading->select_chunk(from, to, limit, where);
    sessions.reader(reader).stream(sql, [&](Connection::RowView row) {
      if (rows.bytes() >= kLargestChunk) throw ChunkIsFull{};
      rows.add(writer, row);
      reading->take_cursor(row, last);
    });
    if (!to.empty()) return;
    ends_table = rows.count() < limit;
  } catch (const ChunkIsFull&) {
    sessions.close_reader(reader);
  }
  to = std::move(last);
}

}  // namespace binlog
