#include "transform/format/wkb.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace binlog {
namespace {

class WkbWriter {
 public:
  explicit WkbWriter(std::string_view text) : rest_{text} {}

  std::optional<std::string> write() {
    uint32_t srid = 0;
    if (accept("SRID=") && !(read_number(srid) && accept(";"))) return std::nullopt;
    append(srid, 4);
    if (!named_shape(0) || !rest_.empty()) return std::nullopt;
    return std::move(bytes_);
  }

 private:
  // WKB's codes. Each MULTI shape is kMulti after its parts' shape.
  enum Shape : uint32_t { kPoint = 1, kLine, kPolygon, kMulti = 3, kCollection = 7 };
  static constexpr int kDeepest = 200;

  bool accept(std::string_view wanted) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    const bool is_there = rest_.starts_with(wanted);
    if (is_there) rest_.remove_prefix(wanted.size());
    return is_there;
  }

  template <typename Number>
  bool read_number(Number& number) {
    accept("");
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    rest_.remove_prefix(end - rest_.data());
    return error == std::errc{};
  }

  void append(uint64_t value, int size) {
    for (int i = 0; i < size; ++i) bytes_ += static_cast<char>(value >> (8 * i));
  }

  bool coordinate() {
    double value = 0;
    if (!read_number(value) || !std::isfinite(value)) return false;
    append(std::bit_cast<uint64_t>(value), 8);
    return true;
  }

  bool named_shape(int depth) {
    constexpr std::string_view kNames[] = {
        "POINT",           "LINESTRING",   "POLYGON",           "MULTIPOINT",
        "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"};
    const auto* name =
        std::ranges::find_if(kNames, [&](std::string_view one) { return accept(one); });
    return name != std::end(kNames) && depth <= kDeepest &&
           shape(static_cast<uint32_t>(name - kNames) + 1, depth);
  }

  bool shape(uint32_t code, int depth) {
    append(1, 1);
    append(code, 4);
    return body(code, depth);
  }

  bool part(uint32_t whole, int depth) {
    if (whole == kLine) return coordinate() && coordinate();
    if (whole == kPolygon) return body(kLine, depth);
    return whole == kCollection ? named_shape(depth + 1) : shape(whole - kMulti, depth);
  }

  bool body(uint32_t code, int depth) {
    if (code == kPoint) return accept("(") && part(kLine, depth) && accept(")");
    const size_t count_at = bytes_.size();
    append(0, 4);
    if (accept("EMPTY")) return true;
    uint32_t count = 0;
    for (; accept(count == 0 ? "(" : ","); ++count) {
      if (!part(code, depth)) return false;
    }
    for (size_t i = 0; i < 4; ++i) bytes_[count_at + i] = static_cast<char>(count >> (8 * i));
    return count > 0 && accept(")");
  }

  std::string_view rest_;
  std::string bytes_;
};

}  // namespace

std::optional<std::string> stored_geometry_of(std::string_view text) {
  return text.empty() ? std::string{} : WkbWriter{text}.write();
}

std::string jts_text_of(std::string_view text) {
  std::string spaced;
  for (const char c : text.substr(text.find(';') + 1)) {
    if (c == '(' && !spaced.empty() && spaced.back() >= 'A') spaced += ' ';
    spaced += c;
    if (c == ',') spaced += ' ';
  }
  return spaced;
}

}  // namespace binlog
