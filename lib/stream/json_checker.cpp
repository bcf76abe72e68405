#include "stream/json_checker.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <cstring>

#include "base/error.h"
#include "stream/json_scan.h"
#include "stream/json_text.h"
#include "stream/record_parser.h"

namespace binlog {
namespace {

// Each function takes the start of a token and returns its end. One may look into the padding
// and even end there, but every loop stops once it has.
class JsonChecker {
 public:
  explicit JsonChecker(std::string_view text) : begin_{text.data()}, end_{begin_ + text.size()} {}

  void check(Fields& members) const {
    const char* at = space(begin_);
    at = *at == '{' ? object<true>(at, 1, &members) : value(at, 0);
    if (space(at) != end_) fail(at, "more follows the value");
  }

  const char* check_value(const char* at, int depth) const { return value(at, depth); }

 private:
  [[noreturn, gnu::cold]] void fail(const char* at, const char* cause) const {
    throw Error{at >= end_ ? "not valid JSON: it ends early"
                           : fmt::format("not valid JSON at byte {}: {}", at - begin_ + 1, cause),
                "each line must be one JSON object: see binlog-stream(5)"};
  }

  const char* space(const char* at) const {
    while (at < end_ && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n')) ++at;
    return at;
  }

  // Where `wanted` is, after any space.
  [[gnu::always_inline]] const char* find(const char* at, char wanted, const char* cause) const {
    if (*at != wanted) [[unlikely]] {
      at = space(at);
      if (*at != wanted) fail(at, cause);
    }
    return at;
  }

  [[gnu::always_inline]] const char* string(const char* at) const {
    for (++at; at < end_;) {
      const ptrdiff_t count = count_plain_json_bytes(at);
      at += count;
      if (*at == '"') [[likely]] {
        return at + 1;
      }
      if (count != kJsonBlock) at = escape(at);
    }
    fail(at, "");
  }

  [[gnu::noinline]] const char* escape(const char* at) const {
    if (*at != '\\') fail(at, "a string has a control character");
    if (std::string_view{"\"\\/bfnrt"}.find(at[1]) != std::string_view::npos) return at + 2;
    const unsigned kind = code_unit(at) >> 10;
    if (kind != 0x36 && kind != 0x37) return at + 6;
    if (kind == 0x37 || at[6] != '\\' || code_unit(at + 6) >> 10 != 0x37) {
      fail(at, "a string has half a surrogate pair");
    }
    return at + 12;
  }

  unsigned code_unit(const char* at) const {
    unsigned unit = 0;
    if (at[1] != 'u' || std::from_chars(at + 2, at + 6, unit, 16).ptr != at + 6) {
      fail(at, "a string has a bad escape");
    }
    return unit;
  }

  [[gnu::always_inline]] const char* digits(const char* at) const {
    const char* start = at;
    while (at < end_ && static_cast<uint8_t>(*at - '0') < 10) ++at;
    if (at == start) fail(at, "expected a value");
    return at;
  }

  [[gnu::always_inline]] const char* number(const char* at) const {
    if (*at == '-') ++at;
    at = *at == '0' ? at + 1 : digits(at);
    if (*at == '.' && at < end_) at = digits(at + 1);
    if ((*at | 0x20) == 'e' && at < end_) at = digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
  }

  [[gnu::always_inline]] const char* word(const char* at, std::string_view wanted) const {
    if (std::memcmp(at, wanted.data(), wanted.size()) != 0) fail(at, "expected a value");
    return at + wanted.size();
  }

  [[gnu::always_inline]] const char* value(const char* at, int depth) const {
    if (*at == '"') return string(at);
    if (*at <= '9') return number(at);
    if (*at == 'n') return word(at, "null");
    if (*at == '{') return object<false>(at, depth + 1, nullptr);
    if (*at == '[') return array(at, depth + 1);
    return *at == 't' ? word(at, "true") : word(at, "false");
  }

  const char* enter(const char* at, int depth) const {
    if (at >= end_) fail(at, "");
    if (depth > RecordParser::kDepthLimit) {
      throw Error{
          fmt::format("the JSON nests deeper than the limit of {}", RecordParser::kDepthLimit)};
    }
    return at[1] > ' ' ? at + 1 : space(at + 1);
  }

  template <bool kKeepsMembers>
  const char* object(const char* at, int depth, Fields* members) const {
    at = enter(at, depth);
    if (*at == '}') return at + 1;
    for (;; ++at) {
      const char* name = find(at, '"', "expected a name in quotes");
      const char* name_end = string(name);
      const char* start = find(name_end, ':', "expected a colon") + 1;
      if (*start <= ' ') [[unlikely]] {
        start = space(start);
      }
      at = value(start, depth);
      if constexpr (kKeepsMembers) {
        Field& member = members->emplace_back();
        member.name = JsonValue{{name, name_end}};
        member.value = JsonValue{{start, at}};
      }
      if (*at == ',') continue;
      if (*at != '}') at = space(at);
      if (*at == '}') return at + 1;
      if (*at != ',') fail(at, "expected a comma or }");
    }
  }

  [[gnu::noinline]] const char* array(const char* at, int depth) const {
    at = enter(at, depth);
    if (*at == ']') return at + 1;
    while (true) {
      at = space(value(at, depth));
      if (*at == ']') return at + 1;
      if (*at != ',' || at >= end_) fail(at, "expected a comma or ]");
      at = space(at + 1);
    }
  }

  const char* begin_;
  const char* end_;
};

}  // namespace

bool is_valid_utf8(std::string_view bytes) {
  return simdjson::validate_utf8(bytes.data(), bytes.size());
}

void check_json(std::string_view padded_text, Fields& members) {
  members.clear();
  if (!is_valid_utf8(padded_text)) {
    throw Error{"not valid JSON: the text is not UTF-8", "convert the file to UTF-8"};
  }
  JsonChecker{padded_text}.check(members);
}

const char* check_json_value(std::string_view padded_text, const char* at, int depth) {
  return JsonChecker{padded_text}.check_value(at, depth);
}

}  // namespace binlog
