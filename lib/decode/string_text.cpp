#include "decode/string_text.h"

#include <algorithm>

#include "base/encoding.h"
#include "decode/digits.h"

namespace binlog {

TextWriter::TextWriter(const Charset* charset)
    : charset_{charset == nullptr || charset->is_binary() ? &Charset::utf8mb4() : charset},
      extends_ascii_{charset_->extends_ascii()},
      is_utf8_{charset_->is_utf8()} {}

bool TextWriter::append(Buffer& out, std::string_view text, Buffer& scratch) const {
  const size_t start = out.size();
  if (extends_ascii_ && is_as_stored(append_quoted(out, text), text)) return true;
  out.truncate(start);
  scratch.clear();
  const bool is_exact = charset_->append_utf8(scratch, text);
  append_quoted(out, scratch.view());
  return is_exact;
}

void append_binary(Buffer& out, std::string_view bytes) {
  out.append('"');
  append_base64(out, bytes);
  out.append('"');
}

char* write_uuid(char* at, const char* bytes) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  for (int i = 0; i < 16; ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) *at++ = '-';
    *at++ = kHexDigits[bytes[i] >> 4 & 15];
    *at++ = kHexDigits[bytes[i] & 15];
  }
  return at;
}

char* write_inet4(char* at, const char* bytes) {
  for (int i = 0; i < 4; ++i) {
    if (i > 0) *at++ = '.';
    at = write_short_unsigned(at, static_cast<uint8_t>(bytes[i]));
  }
  return at;
}

// Not inet_ntop: the server also shortens a single group of zeros.
char* write_inet6(char* at, const char* bytes) {
  const auto group = [&](int i) { return load_big_endian<2>(bytes + 2 * i); };
  int gap_start = -1;
  int gap_size = 0;
  for (int i = 0, run = 0; i < 8; ++i) {
    run = group(i) == 0 ? run + 1 : 0;
    if (run > gap_size) {
      gap_size = run;
      gap_start = i + 1 - run;
    }
  }
  const bool ends_in_inet4 =
      gap_start == 0 && (gap_size == 6 || (gap_size == 5 && group(5) == 0xFFFF));
  for (int i = 0; i < 8; ++i) {
    if (i == gap_start) {
      at = std::fill_n(at, i == 0 ? 2 : 1, ':');
      i += gap_size - 1;
    } else if (i == 6 && ends_in_inet4) {
      return write_inet4(at, bytes + 12);
    } else {
      at = std::to_chars(at, at + 4, group(i), 16).ptr;
      if (i < 7) *at++ = ':';
    }
  }
  return at;
}

}  // namespace binlog
