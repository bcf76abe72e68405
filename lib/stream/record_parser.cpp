// The only file that includes simdjson, which is slow to compile.
#include "stream/record_parser.h"

#include <fmt/core.h>
#include <simdjson.h>

#include "base/error.h"
#include "stream/json_text.h"

namespace binlog {
namespace {

static_assert(RecordParser::kPadding >= simdjson::SIMDJSON_PADDING);

constexpr const char* kRecordHint = "each line must be one JSON object: see binlog-stream(5)";

// The DOM parser is the one that checks all of a text. Its tree is not used: JsonValue's views
// keep each value's own spelling.
void check_json(simdjson::dom::parser& parser, std::string_view text, bool needs_padding) {
  simdjson::error_code error = simdjson::SUCCESS;
  if (parser.max_depth() != RecordParser::kDepthLimit) {
    error = parser.allocate(text.size(), RecordParser::kDepthLimit);
  }
  if (error == simdjson::SUCCESS) {
    error = parser.parse(text.data(), text.size(), needs_padding).error();
  }
  if (error == simdjson::DEPTH_ERROR) {
    throw Error{
        fmt::format("the JSON nests deeper than the limit of {}", RecordParser::kDepthLimit)};
  }
  if (error != simdjson::SUCCESS) {
    throw Error{fmt::format("not valid JSON: {}", simdjson::error_message(error)), kRecordHint};
  }
}

JsonValue row_image(const Field& field) {
  if (field.value.is_object()) return field.value;
  return {};
}

void check_row(const Record& record) {
  const char* missing = nullptr;
  if (record.db.empty()) missing = R"(a "db" string)";
  if (record.table.empty()) missing = R"(a "table" string)";
  if (record.op != Op::kDelete && !record.after.exists()) missing = R"(an "after" object)";
  if (record.op == Op::kDelete && !record.row().exists()) missing = R"(a "before" or "key" object)";
  if (missing != nullptr) {
    throw Error{fmt::format("the {} line lacks {}", op_name(record.op), missing), kRecordHint};
  }
}

}  // namespace

bool is_valid_utf8(std::string_view bytes) {
  return simdjson::validate_utf8(bytes.data(), bytes.size());
}

JsonValue JsonValue::parse(std::string_view text) {
  simdjson::dom::parser parser;
  check_json(parser, text, true);
  return JsonValue{trim(text)};
}

struct RecordParser::Parts {
  simdjson::dom::parser checker;
  Record record;
  Buffer line, op, db, table;

  void note(const Field& field) {
    Buffer scratch;
    const std::string_view name = field.name.text(scratch);
    if (name == "op" && field.value.is_string()) record.op = op_of(field.value.text(op));
    if (name == "db" && field.value.is_string()) record.db = field.value.text(db);
    if (name == "table" && field.value.is_string()) record.table = field.value.text(table);
    if (name == "key") record.key = row_image(field);
    if (name == "old_key") record.old_key = row_image(field);
    if (name == "before") record.before = row_image(field);
    if (name == "after") record.after = row_image(field);
  }

  // Taken for an unknown op, a typed "INSERT" would pass a sink without being applied.
  static Op op_of(std::string_view name) {
    const Op exact = op_named(name);
    return exact != Op::kUnknown ? exact : op_named(to_lower(name));
  }
};

RecordParser::RecordParser() : parts_{std::make_unique<Parts>()} {}

RecordParser::~RecordParser() = default;

const Record& RecordParser::parse_padded(std::string_view line) {
  check_json(parts_->checker, line, false);
  Record& record = parts_->record;
  record = Record{.line = line, .fields = std::move(record.fields)};
  JsonValue{trim(line)}.read_fields(record.fields);
  for (const Field& field : record.fields) parts_->note(field);
  if (record.op == Op::kUnknown && !record["op"].is_string()) {
    throw Error{R"(the line is not an object with an "op" string)", kRecordHint};
  }
  if (is_row(record.op)) check_row(record);
  return record;
}

const Record& RecordParser::parse(std::string_view line) {
  Buffer& copy = parts_->line;
  copy.clear();
  copy.append(line);
  copy.room(kPadding);
  return parse_padded(copy.view());
}

}  // namespace binlog
