#include "stream/json_value.h"

#include <algorithm>

#include "stream/json_text.h"

namespace binlog {
namespace {

// Splits a valid object or array into the values directly inside it, names included.
class ValueSplitter {
 public:
  explicit ValueSplitter(std::string_view container)
      : at_{container.data() + 1}, end_{container.data() + container.size() - 1} {}

  JsonValue next() {
    while (at_ < end_ && is_separator(*at_)) ++at_;
    const char* start = at_;
    if (at_ >= end_) return {};
    if (*at_ == '"') {
      skip_string();
    } else if (*at_ == '{' || *at_ == '[') {
      skip_container();
    } else {
      while (at_ < end_ && !is_separator(*at_)) ++at_;
    }
    return JsonValue{{start, at_}};
  }

 private:
  static bool is_separator(char c) { return c == ',' || c == ':' || c <= ' '; }

  void skip_string() {
    for (++at_; at_ < end_ && *at_ != '"'; ++at_) {
      if (*at_ == '\\') ++at_;
    }
    ++at_;
  }

  void skip_container() {
    int depth = 0;
    do {
      if (*at_ == '"') {
        skip_string();
        continue;
      }
      depth += (*at_ == '{' || *at_ == '[') - (*at_ == '}' || *at_ == ']');
      ++at_;
    } while (depth > 0 && at_ < end_);
  }

  const char* at_;
  const char* end_;
};

}  // namespace

std::string_view JsonValue::text(Buffer& scratch) const {
  if (!is_string()) return raw_;
  const std::string_view inside = raw_.substr(1, raw_.size() - 2);
  if (inside.find('\\') == std::string_view::npos) return inside;
  scratch.clear();
  append_unescaped(scratch, inside);
  return scratch.view();
}

std::string JsonValue::text() const {
  Buffer scratch;
  return std::string{text(scratch)};
}

void JsonValue::read_fields(Fields& into) const {
  into.clear();
  if (!is_object()) return;
  ValueSplitter inside{raw_};
  for (JsonValue name = inside.next(); name.exists(); name = inside.next()) {
    into.push_back({name, inside.next()});
  }
}

Fields JsonValue::fields() const {
  Fields result;
  read_fields(result);
  return result;
}

std::vector<JsonValue> JsonValue::elements() const {
  std::vector<JsonValue> result;
  if (!is_array()) return result;
  ValueSplitter inside{raw_};
  for (JsonValue one = inside.next(); one.exists(); one = inside.next()) result.push_back(one);
  return result;
}

JsonValue JsonValue::operator[](std::string_view name) const {
  if (!is_object()) return {};
  ValueSplitter inside{raw_};
  for (JsonValue key = inside.next(); key.exists(); key = inside.next()) {
    const Field field{key, inside.next()};
    if (field.is_named(name)) return field.value;
  }
  return {};
}

bool Field::is_named(std::string_view wanted) const {
  // Escapes only ever make a name longer than what it stands for.
  const std::string_view inside = name.raw().substr(1, name.raw().size() - 2);
  if (inside.size() < wanted.size()) return false;
  if (inside.size() == wanted.size() && inside != wanted) return false;
  if (std::find(inside.begin(), inside.end(), '\\') == inside.end()) {
    return inside.size() == wanted.size();
  }
  return name.text() == wanted;
}

JsonValue find_field(const Fields& fields, std::string_view name) {
  for (const Field& field : fields) {
    if (field.is_named(name)) return field.value;
  }
  return {};
}

}  // namespace binlog
