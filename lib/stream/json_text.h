#pragma once

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

#include "base/buffer.h"

namespace binlog {

// Appends `text`, which is valid UTF-8, in quotes.
void append_json_string(Buffer& out, std::string_view text);
std::string json_string(std::string_view text);

// Appends what the inside of a valid JSON string stands for.
void append_unescaped(Buffer& out, std::string_view escaped);

bool is_valid_utf8(std::string_view bytes);

template <std::integral Integer>
void append_integer(Buffer& out, Integer value) {
  char* at = out.room(20);
  out.commit(std::to_chars(at, at + 20, value).ptr);
}

// Writes an object member by member, for lines that are not rows:
// JsonObject{out}.text("op", "commit").number("xid", 7).close();
class JsonObject {
 public:
  explicit JsonObject(Buffer& out) : out_{out} { out_.append('{'); }

  // The caller appends the member's value to the result.
  Buffer& member(std::string_view name);
  JsonObject& text(std::string_view name, std::string_view value);
  JsonObject& raw(std::string_view name, std::string_view json);
  JsonObject& boolean(std::string_view name, bool value) {
    return raw(name, value ? "true" : "false");
  }
  template <std::integral Integer>
  JsonObject& number(std::string_view name, Integer value) {
    append_integer(member(name), value);
    return *this;
  }
  void close() { out_.append('}'); }
  void close_line() { out_.append("}\n"); }

 private:
  Buffer& out_;
  bool has_members_ = false;
};

}  // namespace binlog
