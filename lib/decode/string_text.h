#pragma once

#include <string_view>

#include "base/buffer.h"
#include "schema/charset.h"
#include "stream/json_escape.h"
#include "stream/json_text.h"

namespace binlog {

// Writes text of one character set as JSON strings.
class TextWriter {
 public:
  // Text whose character set is null, not known, is taken for UTF-8.
  explicit TextWriter(const Charset* charset = nullptr);

  // False if some bytes had no character, and became '?'.
  bool append(Buffer& out, std::string_view text, Buffer& scratch) const;

  // Writes short text that needs neither conversion nor escapes, and returns the end; else null.
  [[gnu::always_inline]] char* write_plain(char* at, std::string_view text) const {
    if (text.size() > json_escape::kLongestPlain || !extends_ascii_) return nullptr;
    const std::optional<Repertoire> repertoire = json_escape::copy_plain(at, text);
    return repertoire && is_as_stored(*repertoire, text) ? at + text.size() + 2 : nullptr;
  }

 private:
  bool is_as_stored(Repertoire repertoire, std::string_view text) const {
    return repertoire == Repertoire::kAscii || (is_utf8_ && is_valid_utf8(text));
  }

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
