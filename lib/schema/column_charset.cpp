#include "schema/column_charset.h"

#include <algorithm>

#include "schema/sql_cursor.h"

namespace binlog {
namespace {

constexpr uint64_t kLargestVarChar = 65535;

ColumnType shifted_type(ColumnType type, int distance) {
  return static_cast<ColumnType>(static_cast<int>(type) + distance);
}

ColumnType binary_twin(ColumnType text) {
  return shifted_type(text,
                      static_cast<int>(ColumnType::kBinary) - static_cast<int>(ColumnType::kChar));
}

// Makes the column the smallest TEXT or BLOB that holds so many characters.
void size_large_object(Column& column, uint64_t characters) {
  const uint64_t bytes = std::min<uint64_t>(characters, 1U << 24) * bytes_per_character(column);
  column.type = shifted_type(is_text(column.type) ? ColumnType::kTinyText : ColumnType::kTinyBlob,
                             (bytes >= 1U << 8) + (bytes >= 1U << 16) + (bytes >= 1U << 24));
  column.length = 0;
}

// Gives the type that the character set calls for.
void settle_type(Column& column) {
  if (is_text(column.type) && column.charset != nullptr && column.charset->is_binary()) {
    column.type = binary_twin(column.type);
    column.charset = nullptr;
  }
  const bool varies = column.type == ColumnType::kVarChar || column.type == ColumnType::kVarBinary;
  if (varies && uint64_t{column.length} * bytes_per_character(column) > kLargestVarChar) {
    size_large_object(column, column.length);
  }
}

bool can_store(const Charset& charset, std::string_view character) {
  if (character.size() == 1 || charset.is_binary()) return true;
  if (charset.max_bytes_per_character() > 1) {
    return character.size() < 4 || charset.max_bytes_per_character() == 4;
  }
  for (int byte = 0x80; byte <= 0xFF; ++byte) {
    if (sql_text_to_utf8(std::string(1, static_cast<char>(byte)), &charset) == character) {
      return true;
    }
  }
  return false;
}

// The server keeps a label in the column's character set, with '?' for what that lacks.
std::string stored_label(std::string_view label, const Charset& charset) {
  std::string stored;
  while (!label.empty()) {
    const std::string_view character = label.substr(0, Charset::utf8mb4().character_size(label));
    stored += can_store(charset, character) ? character : "?";
    label.remove_prefix(character.size());
  }
  return stored;
}

}  // namespace

bool is_large_object(ColumnType type) {
  using enum ColumnType;
  return (type >= kTinyText && type <= kLongText) || (type >= kTinyBlob && type <= kLongBlob);
}

bool holds_characters(const Column& column) {
  if (column.charset != nullptr) return !column.charset->is_binary();
  return is_text(column.type) || !column.labels.empty();
}

unsigned bytes_per_character(const Column& column) {
  return column.charset != nullptr ? column.charset->max_bytes_per_character() : 1;
}

Column resolve_column(ColumnClause clause, const Charset* table_charset) {
  Column& column = clause.column;
  if (column.charset == nullptr && holds_characters(column)) column.charset = table_charset;
  if (clause.text_length > 0) size_large_object(column, clause.text_length);
  settle_type(column);
  for (const size_t at : clause.hex_labels) {
    column.labels[at] = sql_text_to_utf8(column.labels[at], column.charset);
  }
  for (std::string& label : column.labels) {
    if (column.charset != nullptr) label = stored_label(label, *column.charset);
    if (holds_characters(column)) label.erase(label.find_last_not_of(' ') + 1);
  }
  return std::move(column);
}

void convert_column(Column& column, const Charset* charset) {
  if (!holds_characters(column)) return;
  const unsigned old_width = bytes_per_character(column);
  column.charset = charset;
  if (is_large_object(column.type)) {
    const int size_class = static_cast<int>(column.type) - static_cast<int>(ColumnType::kTinyText);
    size_large_object(column, ((uint64_t{256} << (8 * size_class)) - 1) / old_width);
  }
  settle_type(column);
}

}  // namespace binlog
