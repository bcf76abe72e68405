#include "transform/format/typed_column.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "stream/json_text.h"
#include "transform/format/wkb.h"
#include "transform/rules/go_json.h"

namespace binlog {
namespace {

// From 'a','it''s'.
std::vector<std::string> labels_in(std::string_view list) {
  std::vector<std::string> labels;
  bool is_inside = false;
  for (size_t i = 0; i < list.size(); ++i) {
    const bool is_doubled = is_inside && i + 1 < list.size() && list[i + 1] == list[i] &&
                            (list[i] == '\'' || list[i] == '\\');
    if (list[i] == '\'' && !is_doubled) {
      is_inside = !is_inside;
      if (is_inside) labels.emplace_back();
    } else if (is_inside) {
      labels.back() += list[i];
      i += is_doubled;
    }
  }
  return labels;
}

// For a value that has no escapes if it is right.
std::string_view bare_text(JsonValue value) {
  return value.is_string() ? value.raw().substr(1, value.raw().size() - 2) : value.raw();
}

}  // namespace

TypedColumn::TypedColumn(const TableSchema::Entry& entry)
    : Column{entry.name, ColumnType::kVarChar, entry.type.ends_with(" unsigned"), entry.nullable},
      declared{entry.type},
      prefix{json_string(entry.name) + ":"} {
  for (int i = 0; i <= static_cast<int>(ColumnType::kGeometryCollection); ++i) {
    if (type_name(static_cast<ColumnType>(i)) == entry.base_type())
      type = static_cast<ColumnType>(i);
  }
  if (!entry.generated.empty()) generated = Generated::kVirtual;
  const size_t opening = declared.find('(');
  if (opening == std::string::npos) return;
  const std::string_view inside =
      std::string_view{declared}.substr(opening + 1, declared.rfind(')') - opening - 1);
  if (type == ColumnType::kEnum || type == ColumnType::kSet) {
    labels = labels_in(inside);
    return;
  }
  length = parse_integer<uint32_t>(inside.substr(0, inside.find(','))).value_or(0);
  scale = parse_integer<uint8_t>(inside.substr(inside.find(',') + 1)).value_or(0);
}

void TypedColumn::refuse_value() const {
  throw Error{fmt::format("the value of '{}' is not of its type, {}", name, excerpt(declared)),
              "a stage that changes a column's type must change its schema line too"};
}

std::string_view TypedColumn::number_of(JsonValue value) const {
  const std::string_view text = bare_text(value);
  if (value.is_number()) return text;
  const std::string_view digits = text.substr(text.starts_with('-'));
  const bool is_padded =
      digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9';
  if (!is_number_text(text) || is_padded) refuse_value();
  return text;
}

uint64_t TypedColumn::bits_of(JsonValue value) const {
  if (const auto positive = value.integer<uint64_t>()) return *positive;
  if (const auto negative = value.integer<int64_t>()) return static_cast<uint64_t>(*negative);
  refuse_value();
}

int64_t TypedColumn::signed_value_of(JsonValue value) const {
  constexpr int kUnusedBits[] = {56, 48, 40, 32, 0};
  const int unused = is_unsigned && is_integer(type) ? kUnusedBits[static_cast<size_t>(type)] : 0;
  return static_cast<int64_t>(bits_of(value) << unused) >> unused;
}

uint64_t TypedColumn::label_number_of(JsonValue value) const {
  const std::string text = value.text();
  const auto index_of = [&](std::string_view label) {
    return static_cast<size_t>(std::ranges::find(labels, label) - labels.begin());
  };
  if (type == ColumnType::kEnum) {
    if (index_of(text) == labels.size() && !text.empty()) refuse_value();
    return (index_of(text) + 1) % (labels.size() + 1);
  }
  uint64_t bits = 0;
  for (const std::string_view label : split(text, ',')) {
    if (index_of(label) >= std::min<size_t>(labels.size(), 64)) refuse_value();
    bits |= uint64_t{1} << index_of(label);
  }
  return bits;
}

std::string TypedColumn::logged_bytes_of(JsonValue value) const {
  std::optional<std::string> bytes =
      is_spatial(type) ? stored_geometry_of(value.text()) : from_base64(value.text());
  if (!bytes) refuse_value();
  if (type == ColumnType::kBinary) bytes->erase(bytes->find_last_not_of('\0') + 1);
  return std::move(*bytes);
}

std::optional<Moment> TypedColumn::moment_of(JsonValue value) const {
  const std::string_view text = bare_text(value);
  const std::optional<Moment> moment = Moment::parse(text);
  if (!moment && !(text.size() >= 10 && text[4] == '-' && text[7] == '-')) refuse_value();
  return moment;
}

int64_t TypedColumn::micros_of(JsonValue value) const {
  const std::string_view text = bare_text(value);
  const bool is_negative = text.starts_with('-');
  const size_t colon = std::min(text.find(':'), text.size());
  const auto hours = parse_integer<uint16_t>(text.substr(is_negative, colon - is_negative));
  const std::string rest = "1970-01-01 00" + std::string{text.substr(colon)};
  const std::optional<Moment> within_hour = Moment::parse(rest);
  if (!hours || !within_hour) refuse_value();
  return (*hours * 3600 * kMicrosPerSecond + within_hour->wall) * (is_negative ? -1 : 1);
}

}  // namespace binlog
