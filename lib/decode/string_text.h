#pragma once

#include <string_view>

#include "base/buffer.h"
#include "schema/charset.h"
#include "stream/json_escape.h"

namespace binlog {

// Writes text of one character set as JSON strings.
class TextWriter {
 public:
  // Text whose character set is null, not known, is taken for UTF-8.
  explicit TextWriter(const Charset* charset = nullptr);

  // False if some bytes had no character, and became '?'.
  bool append(Buffer& out, std::string_view text, Buffer& scratch) const {
    const size_t start = out.size();
    if (extends_ascii_) [[likely]] {
      if (append_quoted(out, text) == Repertoire::kAscii) return true;
      if (is_utf8_ && is_valid_utf8_text(text)) return true;
    }
    out.truncate(start);
    return append_converted(out, text, scratch);
  }

 private:
  static bool is_valid_utf8_text(std::string_view text);
  bool append_converted(Buffer& out, std::string_view text, Buffer& scratch) const;

  const Charset* charset_;
  bool extends_ascii_;
  bool is_utf8_;
};

// Base64, in quotes.
void append_binary(Buffer& out, std::string_view bytes);

// MariaDB's types, from their 16, 4 and 16 bytes, as SELECT gives them and without quotes.
char* write_uuid(char* at, const char* bytes);
char* write_inet4(char* at, const char* bytes);
char* write_inet6(char* at, const char* bytes);

}  // namespace binlog
