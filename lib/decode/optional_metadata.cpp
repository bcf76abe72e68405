#include "decode/optional_metadata.h"

#include <fmt/core.h>

#include "base/error.h"
#include "stream/json_text.h"

namespace binlog {
namespace {

enum class MetadataField : uint8_t {
  kSignedness = 1,
  kDefaultCollation = 2,
  kCollations = 3,
  kNames = 4,
  kSetLabels = 5,
  kEnumLabels = 6,
  kShapes = 7,
  kKey = 8,
  kKeyWithPrefixes = 9,
  kDefaultLabelCollation = 10,
  kLabelCollations = 11,
  kDimensions = 13,
};

// Most fields have an entry for each column of certain types, and none for the others.
bool field_covers(MetadataField field, LoggedType type, bool mariadb) {
  using enum LoggedType;
  using enum MetadataField;
  switch (field) {
    case kSignedness:
      return (type >= kTiny && type <= kDouble) || type == kLongLong || type == kInt24 ||
             type == kDecimal || type == kYear;
    case kDefaultCollation:
    case kCollations:
      return type == kString || type == kVarChar || type == kBlob || type == kVector ||
             type == kCompressedBlob || type == kCompressedVarChar ||
             (type == kGeometry && mariadb);
    case kDefaultLabelCollation:
    case kLabelCollations:
      return type == kEnum || type == kSet;
    case kSetLabels:
      return type == kSet;
    case kEnumLabels:
      return type == kEnum;
    case kShapes:
      return type == kGeometry;
    case kDimensions:
      return type == kVector;
    default:
      return true;
  }
}

using CoveredColumns = std::vector<LoggedColumn*>;

size_t read_index(ByteCursor& in, size_t count) {
  const uint64_t index = in.lenenc();
  if (index < count) return index;
  throw Error{fmt::format("a table map's metadata refers to entry {} of {}", index + 1, count)};
}

// MySQL gave YEAR no bit at first, and does by 8.0.22. Where it has one, that is set.
void read_signedness(ByteCursor& in, const CoveredColumns& columns, const Dialect& dialect) {
  const std::string_view bits = in.rest();
  const bool may_count_years = dialect.mariadb || dialect.version >= 80020;
  size_t next = 0;
  for (LoggedColumn* column : columns) {
    const bool has_bit = next / 8 < bits.size();
    const bool is_set = has_bit && (bits[next / 8] & 0x80 >> next % 8) != 0;
    if (column->type == LoggedType::kYear) {
      next += may_count_years && is_set;
      continue;
    }
    if (!has_bit) throw Error{"a table map has too few signs for its numbers"};
    column->is_unsigned = is_set;
    ++next;
  }
}

void read_default_collation(ByteCursor& in, const CoveredColumns& columns) {
  const uint64_t usual = in.lenenc();
  for (LoggedColumn* column : columns) column->collation = usual;
  while (!in.empty()) {
    LoggedColumn& exception = *columns[read_index(in, columns.size())];
    exception.collation = in.lenenc();
  }
}

void read_column_entry(MetadataField field, ByteCursor& in, LoggedColumn& column) {
  using enum MetadataField;
  if (field == kCollations || field == kLabelCollations) {
    column.collation = in.lenenc();
  } else if (field == kNames) {
    column.name = in.bytes(in.lenenc());
    if (!is_valid_utf8(column.name)) throw Error{"a table map has a column name that is not UTF-8"};
  } else if (field == kSetLabels || field == kEnumLabels) {
    for (uint64_t left = in.lenenc(); left > 0; --left) {
      column.labels.emplace_back(in.bytes(in.lenenc()));
    }
  } else if (field == kShapes) {
    column.shape =
        static_cast<ColumnType>(static_cast<size_t>(ColumnType::kGeometry) + read_index(in, 8));
  } else if (field == kDimensions) {
    column.length = in.lenenc();
  }
}

void read_metadata_field(MetadataField field, ByteCursor in, TableMap& map) {
  using enum MetadataField;
  CoveredColumns columns;
  for (LoggedColumn& column : map.columns) {
    if (field_covers(field, column.type, map.dialect.mariadb)) columns.push_back(&column);
  }
  if (field == kSignedness) {
    read_signedness(in, columns, map.dialect);
  } else if (field == kDefaultCollation || field == kDefaultLabelCollation) {
    read_default_collation(in, columns);
  } else if (field == kKey || field == kKeyWithPrefixes) {
    while (!in.empty()) {
      map.key.push_back(read_index(in, columns.size()));
      if (field == kKeyWithPrefixes) in.lenenc();
    }
  } else {
    for (LoggedColumn* column : columns) read_column_entry(field, in, *column);
  }
}

}  // namespace

void read_optional_metadata(ByteCursor& in, TableMap& map) {
  // The format is made to be extended: a field that is not known here changes no value.
  while (!in.empty()) {
    const auto field = static_cast<MetadataField>(in.u8());
    read_metadata_field(field, ByteCursor{in.bytes(in.lenenc())}, map);
  }
}

}  // namespace binlog
