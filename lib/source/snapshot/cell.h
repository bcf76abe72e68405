#pragma once

#include <string>
#include <string_view>

#include "decode/column_writer.h"

// A cell is a value as a SELECT sends it when nothing converts its character set.

namespace binlog {

// What to select so that the cell says all that the binlog would.
std::string cell_expression(const Column& column);
// Likewise for the cell by which the column is ordered: the number of an ENUM or a SET.
std::string rank_expression(const Column& column);
// The SQL literal of a cell of rank_expression(). Throws Error if it is no such cell.
std::string rank_literal(const Column& column, std::string_view cell);

struct GivenValue {
  std::string literal;
  std::string json;
};
// From a value as the stream writes it, without quotes. Throws Error if it is no such value.
GivenValue read_given_value(const Column& column, std::string_view text,
                            const ValueOptions& options);

// Writes the cells of one column as ColumnWriter writes its logged values.
class CellWriter {
 public:
  static constexpr size_t kRoom = json_escape::kLongestPlain + 2;

  CellWriter(const Column& column, const ValueOptions& options);

  // For the common cases. Writes at most kRoom bytes and returns their end, or else null.
  char* write(char* at, std::string_view cell) const {
    if (form_ == Form::kText) return text_.write_plain(at, cell);
    return form_ == Form::kNumber && cell.size() < kScalarRoom ? write_number(at, cell) : nullptr;
  }
  Remark append(Buffer& out, std::string_view cell, ValueScratch& scratch) const;

 private:
  // clang-format off
  enum class Form : uint8_t {
    kNumber, kText, kFloat, kDouble, kTimestamp, kBinary, kJson, kGeometry, kVector,
  };
  // clang-format on

  static Form form_of(const Column& column);
  char* write_number(char* at, std::string_view cell) const;

  Form form_;
  bool is_quoted_;
  TextWriter text_;
};

}  // namespace binlog
