#include <algorithm>

#include "stream/json_escape.h"
#include "stream/json_text.h"
#include "transform/format/formats.h"
#include "transform/format/java_text.h"
#include "transform/format/table_format.h"
#include "transform/zone/time_zone.h"

namespace binlog {
namespace {

// The java.sql.Types that MySQL's JDBC driver reports.
int jdbc_type(ColumnType type) {
  // clang-format off
  constexpr int kCodes[] = {
      -6, 5, 4, 4, -5,         // Integers.
      7, 8, 3, -7,             // FLOAT, DOUBLE, DECIMAL, BIT
      91, 91, 92, 93, 93,      // YEAR to TIMESTAMP
      1, 12, 12, -1, -1, -1,   // Text.
      -2, -3, -3, -4, -4, -4,  // Binary strings.
      1, 1, -1, -4, 1, 1, 1,   // ENUM, SET, JSON, VECTOR, UUID, INET4, INET6
  };
  // clang-format on
  static_assert(std::size(kCodes) == static_cast<size_t>(ColumnType::kGeometry));
  return is_spatial(type) ? -2 : kCodes[static_cast<size_t>(type)];
}

// As java.util.BitSet prints itself: {0, 2}.
std::string bit_set_text(uint64_t bits) {
  std::vector<std::string> numbers;
  for (int bit = 0; bit < 64; ++bit) {
    if ((bits >> bit & 1) != 0) numbers.push_back(std::to_string(bit));
  }
  return "{" + join(numbers, ", ") + "}";
}

class Nifi final : public TableFormat {
 public:
  explicit Nifi(FormatOptions& options)
      : topic_{options.text("topic", "nifi")},
        zone_{options.text("time_zone", "UTC")},
        shows_bounds_{options.boolean("include_begin_commit")},
        shows_ddl_{options.boolean("include_ddl_events")},
        uses_gtid_{options.boolean("use_gtid")} {}

  bool needs_whole_transactions() const override { return shows_bounds_; }

 private:
  void append_moment(Buffer& out, const TypedColumn& column, JsonValue value) const {
    const std::optional<Moment> moment = column.moment_of(value);
    if (!moment) return out.append("null");
    if (column.type == ColumnType::kDate) return out.append(value.raw());
    if (column.type == ColumnType::kDateTime) {
      append_quoted(out, zone_.format_wall("%a %b %d %H:%M:%S %Z %Y", moment->wall));
    } else {
      append_quoted(out, zone_.format("%E4Y-%m-%d %H:%M:%S.%E*f", moment->instant()));
    }
  }

  void append_value(Buffer& out, const Cell& cell) const {
    using enum ColumnType;
    const auto& [column, value, is_null] = cell;
    const ColumnType type = column->type;
    if (is_null) return out.append("null");
    if (is_integer(type)) return append_integer(out, column->signed_value_of(value));
    if (type == kDecimal) return out.append(column->number_of(value));
    if (type == kFloat || type == kDouble) return append_java_real(out, column->number_of(value));
    if (type == kBit) return append_json_string(out, bit_set_text(column->bits_of(value)));
    if (type == kEnum || type == kSet) return append_integer(out, column->label_number_of(value));
    if (type == kDate || type == kDateTime || type == kTimestamp)
      return append_moment(out, *column, value);
    if (type == kJson) return append_json_string(out, value.raw());
    if (!is_binary_string(type) && !is_spatial(type)) return out.append(value.raw());
    append_quoted(out, read_as_utf8(column->logged_bytes_of(value)));
  }

  JsonObject open_event(std::string_view type, std::string_view db) {
    const Origin& from = origin();
    text_.clear();
    JsonObject event{text_};
    event.text("type", type).number("timestamp", floor_divide(from.time, 1000));
    if (uses_gtid_ && !from.gtid.empty()) {
      event.text("binlog_gtidset", from.gtid);
    } else {
      event.text("binlog_filename", from.place.file).number("binlog_position", from.place.offset);
    }
    event.text("database", db);
    return event;
  }

  JsonObject open_table_event(std::string_view type, const Record& record) {
    JsonObject event = open_event(type, record.db);
    // The stream has no table ids, which a server changes at will anyway.
    event.text("table_name", record.table)
        .number("table_id", magnitude_of(java_hash(record.table_name().text())));
    return event;
  }

  void emit_text(const Record& record) {
    Message message = message_for(record, topic_);
    message.value = text_.view();
    emit(message);
  }

  void add_row(const Row& row) override {
    const Op op = row.record.op == Op::kSnapshot ? Op::kInsert : row.record.op;
    JsonObject event = open_table_event(op_name(op), row.record);
    event.member("columns").append('[');
    auto old = row.before.begin();
    for (const Cell& cell : row.image()) {
      if (&cell != row.image().data()) text_.append(',');
      JsonObject entry{text_};
      entry.number("id", cell.column->index + 1).text("name", cell.column->name);
      entry.number("column_type", jdbc_type(cell.column->type));
      if (old == row.before.end() || old->column != cell.column)
        old = std::ranges::find(row.before, cell.column, &Cell::column);
      if (op == Op::kUpdate && old != row.before.end())
        append_value(entry.member("last_value"), *old);
      if (old != row.before.end()) ++old;
      append_value(entry.member("value"), cell);
      entry.close();
    }
    text_.append(']');
    event.close();
    emit_text(row.record);
  }

  void add_other(const Record& record) override {
    if (record.op != Op::kDdl || !shows_ddl_ || !opens_statement(record)) return;
    open_table_event("ddl", record).text("query", record["sql"].text()).close();
    emit_text(record);
  }

  void begin_transaction(const Record& first_row) override {
    if (!shows_bounds_) return;
    db_ = first_row.db;
    tag_ = message_for(first_row, "").tag;
    emit_bound("begin");
  }

  void end_transaction(const Record* /*commit*/) override {
    if (shows_bounds_) emit_bound("commit");
  }

  void emit_bound(std::string_view type) {
    open_event(type, db_).close();
    emit({.topic = topic_, .value = text_.view(), .order_key = db_, .tag = tag_});
  }

  std::string topic_;
  TimeZone zone_;
  bool shows_bounds_;
  bool shows_ddl_;
  bool uses_gtid_;
  std::string db_;
  size_t tag_ = 0;
  Buffer text_;
};

}  // namespace

std::unique_ptr<MessageFormat> make_nifi(FormatOptions& options) {
  return std::make_unique<Nifi>(options);
}

}  // namespace binlog
