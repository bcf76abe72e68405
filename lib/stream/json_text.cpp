#include "stream/json_text.h"

#include <algorithm>
#include <cstdint>

#include "base/encoding.h"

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

void append_code_point(Buffer& out, uint32_t point) {
  const int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  constexpr uint8_t kLeadBits[] = {0x00, 0xC0, 0xE0, 0xF0};
  out.append(static_cast<char>(kLeadBits[following] | point >> (6 * following)));
  for (int i = following - 1; i >= 0; --i) {
    out.append(static_cast<char>(0x80 | (point >> (6 * i) & 0x3F)));
  }
}

}  // namespace

void append_json_string(Buffer& out, std::string_view text) {
  out.append('"');
  for (const char c : text) {
    if (static_cast<uint8_t>(c) >= ' ' && c != '"' && c != '\\') {
      out.append(c);
    } else if (const size_t at = kEscapedCharacters.find(c); at != std::string_view::npos) {
      out.append('\\');
      out.append(kEscapeLetters[at]);
    } else {
      out.append("\\u00" + to_hex({&c, 1}));
    }
  }
  out.append('"');
}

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
    append_code_point(out, point);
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
