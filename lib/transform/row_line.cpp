#include "transform/row_line.h"

#include <algorithm>

#include "stream/json_escape.h"
#include "stream/json_text.h"
#include "transform/columns.h"

namespace binlog {
namespace {

void append_row_member(Buffer& out, std::string_view prefix, JsonValue value) {
  if (!value.exists()) return;
  out.append(prefix);
  out.append(value.raw());
}

// The entries of `json_null` for one image, as a JSON array; empty if there are none.
std::string json_nulls_of(const Record& row, std::string_view image) {
  std::vector<std::string> kept;
  for (const JsonValue entry : row["json_null"].elements()) {
    const std::string name = entry.text();
    const std::string column = name.substr(name.find('.') + 1);
    const bool is_inherited = image == "after." && !row.after[column].exists();
    if (name.starts_with(image) || is_inherited) {
      kept.push_back(json_string(std::string{image} + column));
    }
  }
  return kept.empty() ? "" : "[" + join(kept, ",") + "]";
}

}  // namespace

RowLine RowLine::of(const Record& row) {
  return {row.op, row.db, row.table, row.key, row.old_key, row.before, row.after, row["json_null"]};
}

void RowLine::append_to(Buffer& out, const Record& original) const {
  thread_local Buffer scratch;
  out.append(R"({"op":)");
  append_quoted(out, op == Op::kUnknown ? original["op"].text(scratch) : op_name(op));
  out.append(R"(,"db":)");
  append_quoted(out, db);
  out.append(R"(,"table":)");
  append_quoted(out, table);
  bool wrote_images = false;
  for (const Field& member : original.fields) {
    const std::string_view quoted = member.name.raw();
    const std::string_view name = original.layout != nullptr ? quoted.substr(1, quoted.size() - 2)
                                                             : member.name.text(scratch);
    if (name == "key" || name == "old_key" || name == "before" || name == "after") {
      if (std::exchange(wrote_images, true)) continue;
      append_row_member(out, R"(,"key":)", key);
      append_row_member(out, R"(,"old_key":)", old_key);
      append_row_member(out, R"(,"before":)", before);
      append_row_member(out, R"(,"after":)", after);
      append_row_member(out, R"(,"json_null":)", json_null);
    } else if (name != "op" && name != "db" && name != "table" && name != "json_null" &&
               !(withholds_sql && (name == "query" || name == "sql"))) {
      out.append(',');
      out.append(member.raw());
    }
  }
  out.append("}\n");
}

bool is_json_null(JsonValue json_null, std::string_view image, std::string_view column) {
  if (!json_null.exists()) return false;
  const std::string wanted = std::string{image} + "." + std::string{column};
  return std::ranges::any_of(json_null.elements(),
                             [&](JsonValue entry) { return entry.text() == wanted; });
}

bool is_same_value(JsonValue a, JsonValue b) {
  thread_local Buffer a_scratch;
  thread_local Buffer b_scratch;
  if (a.raw() == b.raw()) return true;
  return a.is_string() && b.is_string() && a.text(a_scratch) == b.text(b_scratch);
}

void append_as_delete(Buffer& out, const Record& update) {
  const std::string json_null = json_nulls_of(update, "before.");
  const RowLine line{.op = Op::kDelete,
                     .db = update.db,
                     .table = update.table,
                     .key = key_of(update, RowState::kOld),
                     .before = update.before,
                     .json_null = JsonValue{json_null}};
  line.append_to(out, update);
}

void append_as_insert(Buffer& out, const Record& update) {
  thread_local Buffer whole;
  thread_local Fields after;
  thread_local Fields other;
  update.after.read_fields(after);
  const size_t logged = after.size();
  for (const JsonValue image : {update.key, update.before}) {
    image.read_fields(other);
    for (size_t i = 0; i < other.size(); ++i) {
      if (i < logged && other[i].name.raw() == after[i].name.raw()) continue;
      if (!find_field(after, other[i].name.text(whole)).exists()) after.push_back(other[i]);
    }
  }
  whole.clear();
  whole.append('{');
  for (const Field& column : after) {
    if (whole.size() > 1) whole.append(',');
    whole.append(column.raw());
  }
  whole.append('}');

  const std::string json_null = json_nulls_of(update, "after.");
  const RowLine line{.op = Op::kInsert,
                     .db = update.db,
                     .table = update.table,
                     .key = update.key,
                     .after = JsonValue{whole.view()},
                     .json_null = JsonValue{json_null}};
  line.append_to(out, update);
}

}  // namespace binlog
