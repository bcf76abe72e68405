#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "decode/digits.h"
#include "decode/logged_column.h"
#include "decode/number_text.h"
#include "decode/string_text.h"
#include "decode/time_text.h"
#include "stream/value_options.h"

namespace binlog {

// What a row's line must add about a value.
enum class Remark : uint8_t { kNone, kJsonNull, kUnconverted };

// Memory that the columns of a table take turns with.
struct ValueScratch {
  Buffer stored;
  Buffer converted;
  std::string_view unconverted;  // The bytes behind the last Remark::kUnconverted.
};

// Writes the logged values of one column as JSON. All that hangs on its type is decided once.
class ColumnWriter {
 public:
  // Throws Error for a type that is not known.
  ColumnWriter(const LoggedColumn& logged, const Column& column, const ValueOptions& options);

  Storage storage() const { return storage_; }

  // `bytes` were cut from a row as storage() says. Throws Error if they are no such value.
  [[gnu::always_inline]] Remark append(Buffer& out, std::string_view bytes,
                                       ValueScratch& scratch) const {
    if (form_ == Form::kText) return append_text(out, bytes, scratch);
    if (form_ > Form::kText) return append_other(out, bytes, scratch);
    char* at = out.room(kScalarRoom);
    *at = '"';
    at = write_scalar(at + is_quoted_, bytes.data());
    *at = '"';
    out.commit(at + is_quoted_);
    return Remark::kNone;
  }

  // A JSON column's `document` after the edits of a partial update.
  static Remark append_edited(Buffer& out, std::string_view document, std::string_view edits,
                              ValueScratch& scratch);
  // The edits themselves.
  static Remark append_edits(Buffer& out, std::string_view edits, ValueScratch& scratch);

 private:
  // clang-format off
  enum class Form : uint8_t {
    kInt8, kInt16, kInt24, kInt32, kInt64, kYear, kBit, kDecimal, kTime,
    kText,
    kFloat, kDouble, kEnum, kSet, kBinary, kCompressedText, kCompressedBinary, kPadded,
    kJson, kGeometry, kVector,
  };
  // clang-format on

  static Form form_of(const LoggedColumn& logged, const Column& column);

  [[gnu::always_inline]] char* write_scalar(char* at, const char* bytes) const {
    uint64_t bits = 0;
    // clang-format off
    switch (form_) {
      case Form::kInt8: bits = load_little_endian<1>(bytes); break;
      case Form::kInt16: bits = load_little_endian<2>(bytes); break;
      case Form::kInt24: bits = load_little_endian<3>(bytes); break;
      case Form::kInt32: bits = load_little_endian<4>(bytes); break;
      case Form::kInt64: bits = load_little_endian<8>(bytes); break;
      case Form::kYear: bits = bytes[0] == 0 ? 0 : 1900 + load_little_endian<1>(bytes); break;
      case Form::kBit: bits = load_big_endian(bytes, storage_.size); break;
      case Form::kDecimal: return write_decimal(at, bytes, length_, scale_);
      default: return write_time_(at, bytes, scale_);
    }
    // clang-format on
    if ((bits & sign_bit_) != 0) {
      *at++ = '-';
      bits = 2 * sign_bit_ - bits;
    }
    return write_unsigned(at, bits);
  }

  [[gnu::always_inline]] Remark append_text(Buffer& out, std::string_view bytes,
                                            ValueScratch& scratch) const {
    return remark_on(text_.append(out, bytes, scratch.converted), bytes, scratch);
  }
  static Remark remark_on(bool is_exact, std::string_view bytes, ValueScratch& scratch) {
    if (is_exact) return Remark::kNone;
    scratch.unconverted = bytes;
    return Remark::kUnconverted;
  }

  Remark append_other(Buffer& out, std::string_view bytes, ValueScratch& scratch) const;
  void append_enum(Buffer& out, std::string_view bytes) const;
  void append_set(Buffer& out, std::string_view bytes) const;
  void append_padded(Buffer& out, std::string_view bytes, Buffer& padded) const;

  Form form_;
  ColumnType type_;
  Storage storage_;
  bool is_quoted_ = false;
  uint8_t scale_;
  uint32_t length_;
  uint64_t sign_bit_ = 0;  // Of a signed integer.
  TimeWriter write_time_;
  TextWriter text_;
  std::vector<std::string> labels_;  // As JSON strings.
};

}  // namespace binlog
