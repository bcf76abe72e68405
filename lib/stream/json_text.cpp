#include "stream/json_text.h"

#include <cstdint>

#include "base/utf8.h"
#include "stream/json_escape.h"

namespace binlog {
namespace {

constexpr std::string_view kEscapedCharacters = "\"\\\n\r\t\b\f/";
constexpr std::string_view kEscapeLetters = "\"\\nrtbf/";

uint32_t take_code_unit(std::string_view& text) {
  const std::string_view digits = text.substr(0, 4);
  uint32_t unit = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16);
  text.remove_prefix(digits.size());
  return unit;
}

}  // namespace

void append_json_string(Buffer& out, std::string_view text) { append_quoted(out, text); }

std::string json_string(std::string_view text) {
  Buffer out;
  append_json_string(out, text);
  return out.str();
}

void append_unescaped(Buffer& out, std::string_view escaped) {
  while (true) {
    const size_t backslash = escaped.find('\\');
    out.append(escaped.substr(0, backslash));
    if (backslash == std::string_view::npos || backslash + 1 == escaped.size()) return;
    const char letter = escaped[backslash + 1];
    escaped.remove_prefix(backslash + 2);
    if (const size_t at = kEscapeLetters.find(letter); at != std::string_view::npos) {
      out.append(kEscapedCharacters[at]);
      continue;
    }
    uint32_t point = take_code_unit(escaped);
    if (point >> 10 == 0x36 && escaped.starts_with("\\u")) {
      escaped.remove_prefix(2);
      point = 0x10000 + ((point & 0x3FF) << 10 | (take_code_unit(escaped) & 0x3FF));
    }
    out.commit(write_utf8(out.room(4), point));
  }
}

Buffer& JsonObject::member(std::string_view name) {
  if (std::exchange(has_members_, true)) out_.append(',');
  append_json_string(out_, name);
  out_.append(':');
  return out_;
}

JsonObject& JsonObject::text(std::string_view name, std::string_view value) {
  append_json_string(member(name), value);
  return *this;
}

JsonObject& JsonObject::raw(std::string_view name, std::string_view json) {
  member(name).append(json);
  return *this;
}

}  // namespace binlog
