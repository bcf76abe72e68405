#include "decode/table_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "decode/number_text.h"
#include "decode/optional_metadata.h"
#include "decode/rows_event.h"
#include "stream/json_text.h"

namespace binlog {
namespace {

uint8_t checked_metadata(unsigned value, unsigned lowest, unsigned highest) {
  if (value >= lowest && value <= highest) return value;
  throw Error{fmt::format("a table map has {} where a column's size must be from {} to {}", value,
                          lowest, highest)};
}

Storage counted_up_to(uint32_t longest) { return {longest > 255 ? uint8_t{2} : uint8_t{1}, true}; }

// CHAR, ENUM and SET share a type code. The first byte of metadata has the true one, with two
// high bits of the length folded in.
Storage read_string_metadata(LoggedColumn& column, ByteCursor& metadata) {
  const uint8_t first = metadata.u8();
  const uint8_t second = metadata.u8();
  column.type = static_cast<LoggedType>(first | 0x30);
  if (column.type == LoggedType::kEnum) return {checked_metadata(second, 1, 2)};
  if (column.type == LoggedType::kSet) return {checked_metadata(second, 1, 8)};
  if (column.type != LoggedType::kString) return {};
  column.length = (~first & 0x30) << 4 | second;
  return counted_up_to(column.length);
}

Storage read_time_metadata(LoggedColumn& column, ByteCursor& metadata, int whole_size) {
  column.scale = checked_metadata(metadata.u8(), 0, 6);
  return {static_cast<uint8_t>(whole_size + (column.scale + 1) / 2)};
}

// Of size 0 for a type that is not known.
Storage read_type_metadata(LoggedColumn& column, ByteCursor& metadata) {
  using enum LoggedType;
  // clang-format off
  switch (column.type) {
    case kTiny: case kYear: return {1};
    case kShort: return {2};
    case kInt24: case kDate: case kOldTime: return {3};
    case kLong: case kOldTimestamp: return {4};
    case kLongLong: case kOldDateTime: return {8};
    case kFloat: return {checked_metadata(metadata.u8(), 4, 4)};
    case kDouble: return {checked_metadata(metadata.u8(), 8, 8)};
    case kTime: return read_time_metadata(column, metadata, 3);
    case kTimestamp: return read_time_metadata(column, metadata, 4);
    case kDateTime: return read_time_metadata(column, metadata, 5);
    case kString: return read_string_metadata(column, metadata);
    case kBlob: case kCompressedBlob: case kJson: case kGeometry: case kVector:
      return {checked_metadata(metadata.u8(), 1, 4), true};
    case kVarChar: case kCompressedVarChar: {
      const uint16_t longest = metadata.u16le();
      column.length = longest - (column.is_compressed() && longest > 0);  // Less its header.
      return counted_up_to(longest);
    }
    case kDecimal:
      column.length = checked_metadata(metadata.u8(), 1, kMostDecimalDigits);
      column.scale = checked_metadata(metadata.u8(), 0, column.length);
      return {static_cast<uint8_t>(decimal_size(column.length, column.scale))};
    case kBit:
      column.length = metadata.u8();
      column.length = checked_metadata(column.length + 8 * metadata.u8(), 1, 64);
      return {static_cast<uint8_t>((column.length + 7) / 8)};
    default: return {};
  }
  // clang-format on
}

std::string read_map_name(ByteCursor& in) {
  const std::string_view name = in.bytes(in.lenenc());
  in.skip(1);  // NUL
  if (!is_valid_utf8(name)) throw Error{"a table map has a name that is not UTF-8"};
  return std::string{name};
}

}  // namespace

uint64_t read_table_id(const Event& event, const LogFormat& format) {
  ByteCursor in{event.body};
  return take_table_id(in, event, format);
}

bool TableMap::has_names() const { return !columns.empty() && !columns[0].name.empty(); }

TableMap read_table_map(const Event& event, const LogFormat& format) {
  ByteCursor in{event.body};
  take_table_id(in, event, format);
  in.skip(2);  // Flags.
  TableMap map{.dialect = format.dialect};
  map.name.db = read_map_name(in);
  map.name.table = read_map_name(in);
  const std::string_view types = in.bytes(in.lenenc());
  ByteCursor metadata{in.bytes(in.lenenc())};
  const std::string_view nullable = in.bytes((types.size() + 7) / 8);
  if (types.size() > kMostColumns) {
    throw Error{fmt::format("a table map has {} columns, more than a table can", types.size())};
  }

  map.columns.resize(types.size());
  bool is_readable = true;
  for (size_t i = 0; i < types.size(); ++i) {
    LoggedColumn& column = map.columns[i];
    column.type = static_cast<LoggedType>(types[i]);
    column.nullable = has_bit(nullable, i);
    if (is_readable) column.storage = read_type_metadata(column, metadata);
    column.is_readable = is_readable = column.storage.size != 0;
  }
  if (is_readable) read_optional_metadata(in, map);
  return map;
}

}  // namespace binlog
