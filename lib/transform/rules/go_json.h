#pragma once

#include <cstdint>
#include <string_view>

#include "stream/json_value.h"

namespace binlog {

// JSON and numbers byte for byte as Go writes them. A member that go-mysql-transfer put in a set
// or a list can be removed only by the same bytes.

// `text` is valid UTF-8. Go also escapes <, >, & and the two Unicode line separators.
void append_go_string(Buffer& out, std::string_view text);
// False if append_go_string() could write some string in this JSON text differently.
bool has_only_plain_strings(std::string_view json);

// Which numbers get an exponent.
enum class NumberStyle : uint8_t {
  kPlain,     // None, as in a key.
  kJson,      // Those below 1e-6, or from 1e21.
  kScript,    // The same, and written 1e-7, not 1e-07.
  kTemplate,  // Those below 1e-4, or from 1e6.
};

// Whether `text` has JSON's syntax of a number, but for leading zeros.
bool is_number_text(std::string_view text);
// Of such a text, without the zeros at either end.
size_t significant_digits(std::string_view number);
// Appends such a text as Go would the double, except that no digit is lost.
void append_go_number(Buffer& out, std::string_view number, NumberStyle style);

// Writes JSON values without spaces and with sorted keys.
class GoDocumentWriter {
 public:
  void append(Buffer& out, JsonValue value);

 private:
  void append_object(Buffer& out, JsonValue object);

  Fields members_;  // Of all the objects that are open.
  Fields found_;
  Buffer text_;
  Buffer other_text_;
};

}  // namespace binlog
