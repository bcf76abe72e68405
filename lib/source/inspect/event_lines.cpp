#include "source/inspect/event_lines.h"

#include <fmt/core.h>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "decode/event_frame.h"
#include "decode/event_gtid.h"
#include "decode/event_query.h"
#include "source/inspect/shown_sql.h"

namespace binlog {
namespace {

bool opens_transaction(EventType type) {
  using enum EventType;
  return type == kGtid || type == kAnonymousGtid || type == kTaggedGtid || type == kMariadbGtid;
}

bool lies_between_transactions(EventType type) {
  using enum EventType;
  return type == kFormatDescription || type == kRotate || type == kStop || type == kPreviousGtids ||
         type == kGtidList || type == kBinlogCheckpoint;
}

Palette::Colour colour_of(EventType type) {
  using enum Palette::Colour;
  if (opens_transaction(type)) return kCyan;
  if (is_rows_event(type)) return kGreen;
  if (is_query_event(type)) return kYellow;
  return type == EventType::kIncident ? kRed : kBold;
}

}  // namespace

void EventLines::take(const Event& event, const FilePosition& start, const LogFormat& format,
                      bool is_shown) {
  start_ = &start;
  is_shown_ = is_shown;
  take_one(event, format, false);
  if (event.type != EventType::kTransactionPayload || !is_shown) return;
  try {
    payload_.open(event);
    while (const std::optional<Event> inner = payload_.next()) take_one(*inner, format, true);
  } catch (const Error& error) {
    throw error.at(start.text());
  }
}

void EventLines::take_one(const Event& event, const LogFormat& format, bool is_inner) {
  if (opens_transaction(event.type) || lies_between_transactions(event.type)) gtid_.clear();
  if (!is_shown_ && !opens_transaction(event.type) && event.type != EventType::kTableMap) return;
  details_.clear();
  JsonObject details{details_};
  try {
    describe(event, format, details);
  } catch (const Error& error) {
    // Finding such an event is what the listing is for.
    details.text("error", sql_text_to_utf8(error.what(), nullptr));
  }
  details.close();
  if (!is_shown_) return;
  as_json_ ? write_json(event, is_inner) : write_aligned(event, is_inner);
}

void EventLines::describe(const Event& event, const LogFormat& format, JsonObject& details) {
  using enum EventType;
  if (opens_transaction(event.type)) {
    Gtid gtid;
    const GtidEvent read = read_gtid_event(event, gtid);
    if (!read.is_anonymous) gtid_ = gtid.text();
    if (read.commit_time) details.text("commit_ts", format_time(*read.commit_time));
  } else if (is_rows_event(event.type)) {
    const RowCounter::Rows rows = rows_.count(event, format);
    details.text("db", rows.table.db).text("table", rows.table.table);
    if (rows.count) details.number("rows", *rows.count);
  } else if (event.type == kTableMap) {
    const TableName& name = rows_.take_map(event, format);
    details.text("db", name.db).text("table", name.table);
  } else if (is_query_event(event.type)) {
    const QueryEvent query = read_query(event, format, scratch_);
    details.number("thread_id", query.thread_id).text("sql", shown_sql(query.statement));
  } else if (event.type == kRowsQuery || event.type == kAnnotateRows) {
    details.text("sql", sql_text_to_utf8(read_rows_query(event), nullptr));
  } else if (event.type == kXid) {
    details.number("xid", ByteCursor{event.body}.u64le());
  } else if (event.type == kRotate) {
    details.text("next", read_rotate(event).text());
  } else if (event.type == kFormatDescription) {
    details.text("server_version", sql_text_to_utf8(format.server_version, nullptr));
  } else if ((event.type == kPreviousGtids || event.type == kGtidList) && !event.body.empty()) {
    details.text("gtid_set", read_earlier_gtids(event).text());
  }
}

void EventLines::write_json(const Event& event, bool is_inner) {
  JsonObject line{out_.buffer()};
  line.text("op", "event")
      .text("pos", start_->text())
      .number("offset", start_->offset)
      .number("size", event.size)
      .text("type", event_type_name(event.type))
      .text("ts", format_time(event.seconds * kMicrosPerSecond));
  if (!gtid_.empty()) line.text("gtid", gtid_);
  line.number("server_id", event.server_id);
  if (is_inner) line.boolean("in_payload", true);
  if (details_.view() != "{}") out_.buffer().append(',');
  out_.write(details_.view().substr(1));
}

void EventLines::write_aligned(const Event& event, bool is_inner) {
  constexpr size_t kLongestDetail = 200;
  std::string line = fmt::format(
      "{}:{:<10} {:>9} {} {}", printable(start_->file), start_->offset, event.size,
      paint_(colour_of(event.type),
             fmt::format("{:<25}", (is_inner ? "  " : "") + event_type_name(event.type))),
      paint_(Palette::Colour::kDim, format_time(event.seconds * kMicrosPerSecond)));
  if (!gtid_.empty()) line += " " + paint_(Palette::Colour::kCyan, gtid_);
  for (const Field& detail : JsonValue{details_.view()}.fields()) {
    line += fmt::format(" {}={}", detail.name.text(),
                        printable(excerpt(detail.value.text(), kLongestDetail)));
  }
  out_.write(line);
}

}  // namespace binlog
