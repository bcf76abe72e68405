#include "source/snapshot/cell.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"
#include "decode/geometry_text.h"

namespace binlog {
namespace {

bool is_real(ColumnType type) { return type == ColumnType::kFloat || type == ColumnType::kDouble; }
bool is_labelled(ColumnType type) { return type == ColumnType::kEnum || type == ColumnType::kSet; }
bool is_numeric(ColumnType type) { return type <= ColumnType::kYear; }

bool holds_bytes(const Column& column) {
  return is_binary_string(column.type) ||
         (is_text(column.type) && column.charset == &Charset::binary());
}

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

[[noreturn]] void refuse_value(const Column& column, std::string_view text) {
  throw Error{fmt::format("'{}' is no value of column {}, which is {}", excerpt(text), column.name,
                          type_text(column)),
              "write values as the stream does: see binlog-values(5)"};
}

std::optional<double> parse_real(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// With the declared digits after the point, as the server would print it.
std::string with_scale(std::string text, size_t scale) {
  if (text.find('.') == std::string::npos) text += '.';
  const size_t wanted = text.find('.') + 1 + scale;
  while (text.size() > wanted && text.back() == '0') text.pop_back();
  text.resize(std::max(text.size(), wanted), '0');
  if (text.back() == '.') text.pop_back();
  return text;
}

// The cell that a SELECT would give for a number or a time.
std::string scalar_cell(const Column& column, std::string_view given) {
  using enum ColumnType;
  std::string text{trim(given)};
  if (is_real(column.type)) {
    const std::optional<double> value = parse_real(text);
    if (!value || !std::isfinite(*value)) refuse_value(column, given);
    return fmt::format("{}", column.type == kFloat ? static_cast<float>(*value) : *value);
  }
  if (is_numeric(column.type)) {
    std::string digits = text.substr(text.starts_with('-') ? 1 : 0);
    if (const size_t point = digits.find('.'); point != std::string::npos && point > 0) {
      if (column.type == kDecimal) digits.erase(point, 1);
    }
    if (!consists_of(digits, "0123456789")) refuse_value(column, given);
  } else if (column.type == kTimestamp || column.type == kDateTime) {
    std::replace(text.begin(), text.end(), 'T', ' ');
    if (column.type == kTimestamp && text.ends_with('Z')) text.pop_back();
  }
  const bool has_scale =
      column.type == kDecimal || (column.type >= kTime && column.type <= kTimestamp);
  return has_scale ? with_scale(text, column.scale) : text;
}

// The server puts a space after each comma and colon, and MySQL 5.7 leaves some line ends bare.
void append_compact_json(Buffer& out, std::string_view text) {
  char* at = out.room(2 * text.size());
  bool is_in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == ' ' && !is_in_string) continue;
    if (c == '\n') {
      at = std::copy_n("\\n", 2, at);
      continue;
    }
    *at++ = c;
    if (c == '"') is_in_string = !is_in_string;
    if (c == '\\' && ++i < text.size()) *at++ = text[i];
  }
  out.commit(at);
}

Remark append_json_cell(Buffer& out, std::string_view cell, ValueScratch& scratch) {
  const size_t start = out.size();
  append_compact_json(out, cell.empty() ? "null" : cell);
  return finish_json(out, start, false, scratch);
}

void append_timestamp_cell(Buffer& out, std::string_view cell) {
  constexpr size_t kDateSize = 10;
  const size_t start = out.size() + 1;
  out.append('"');
  out.append(cell);
  if (!cell.starts_with("0000") && cell.size() > kDateSize) {
    out.data()[start + kDateSize] = 'T';
    out.append('Z');
  }
  out.append('"');
}

}  // namespace

std::string cell_expression(const Column& column) {
  const std::string name = quote_identifier(column.name);
  // A FLOAT is printed with six digits, and a DOUBLE(M,D) with D. A sum would lose the sign of -0.
  if (is_real(column.type)) return name + " * 1e0";
  return column.type == ColumnType::kBit ? "CAST(" + name + " AS UNSIGNED)" : name;
}

std::string rank_expression(const Column& column) {
  if (!is_labelled(column.type)) return cell_expression(column);
  return "CAST(" + quote_identifier(column.name) + " AS UNSIGNED)";
}

std::string rank_literal(const Column& column, std::string_view cell) {
  if (holds_bytes(column)) return fmt::format("X'{}'", to_hex(cell));
  // A literal yields to the collation of the column that it is compared with.
  if (is_text(column.type)) return fmt::format("_{} X'{}'", column.charset->name(), to_hex(cell));
  if (is_numeric(column.type) || is_labelled(column.type)) {
    if (!parse_real(cell) || !consists_of(cell, "0123456789+-.e")) refuse_value(column, cell);
    const bool lacks_exponent = is_real(column.type) && cell.find('e') == std::string_view::npos;
    return std::string{cell} + (lacks_exponent ? "e0" : "");
  }
  if (!consists_of(cell, "0123456789abcdefABCDEF-:. ")) refuse_value(column, cell);
  return fmt::format("'{}'", cell);
}

GivenValue read_given_value(const Column& column, std::string_view text,
                            const ValueOptions& options) {
  if (is_labelled(column.type) || (is_text(column.type) && !holds_bytes(column))) {
    if (!is_valid_utf8(text)) refuse_value(column, "?");
    return {fmt::format("_utf8mb4 X'{}'", to_hex(text)), json_string(text)};
  }
  const std::optional<std::string> cell =
      holds_bytes(column) ? from_base64(text) : scalar_cell(column, text);
  if (!cell) refuse_value(column, text);
  Buffer json;
  ValueScratch scratch;
  CellWriter{column, options}.append(json, *cell, scratch);
  return {rank_literal(column, *cell), json.str()};
}

CellWriter::Form CellWriter::form_of(const Column& column) {
  using enum ColumnType;
  if (holds_bytes(column)) return Form::kBinary;
  if (is_spatial(column.type)) return Form::kGeometry;
  // clang-format off
  switch (column.type) {
    case kFloat: return Form::kFloat;
    case kDouble: return Form::kDouble;
    case kTimestamp: return Form::kTimestamp;
    case kJson: return Form::kJson;
    case kVector: return Form::kVector;
    default: return is_numeric(column.type) ? Form::kNumber : Form::kText;
  }
  // clang-format on
}

CellWriter::CellWriter(const Column& column, const ValueOptions& options)
    : form_{form_of(column)},
      is_quoted_{
          column.type == ColumnType::kDecimal ||
          (options.bigint_as_string && (column.type == ColumnType::kBigInt ||
                                        (column.type == ColumnType::kBit && column.length > 53)))},
      text_{column.charset == &Charset::binary() ? nullptr : column.charset} {}

char* CellWriter::write_number(char* at, std::string_view cell) const {
  // ZEROFILL, and the year 0000.
  while (cell.size() > 1 && cell[0] == '0' && cell[1] != '.') cell.remove_prefix(1);
  if (is_quoted_) *at++ = '"';
  for (const char digit : cell) *at++ = digit;
  if (is_quoted_) *at++ = '"';
  return at;
}

Remark CellWriter::append(Buffer& out, std::string_view cell, ValueScratch& scratch) const {
  bool is_exact = true;
  const auto real = [&] { return parse_real(cell).value_or(NAN); };
  // clang-format off
  switch (form_) {
    case Form::kNumber: out.commit(write_number(out.room(cell.size() + 2), cell)); break;
    case Form::kText: is_exact = text_.append(out, cell, scratch.converted); break;
    case Form::kFloat: is_exact = append_real(out, static_cast<float>(real())); break;
    case Form::kDouble: is_exact = append_real(out, real()); break;
    case Form::kTimestamp: append_timestamp_cell(out, cell); break;
    case Form::kBinary: append_binary(out, cell); break;
    case Form::kGeometry: is_exact = append_geometry(out, cell); break;
    case Form::kVector: is_exact = append_vector(out, cell); break;
    case Form::kJson: return append_json_cell(out, cell, scratch);
  }
  // clang-format on
  scratch.unconverted = cell;
  return is_exact ? Remark::kNone : Remark::kUnconverted;
}

}  // namespace binlog
