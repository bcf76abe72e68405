#include "decode/geometry_text.h"

#include <array>
#include <cmath>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "decode/number_text.h"
#include "stream/json_text.h"

namespace binlog {
namespace {

// clang-format off
enum class Shape : uint8_t {
  kPoint = 1, kLineString, kPolygon, kMultiPoint, kMultiLineString, kMultiPolygon, kCollection,
};
constexpr auto kShapeNames = std::to_array<std::string_view>({
    "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON",
    "GEOMETRYCOLLECTION"});
// clang-format on

class WktWriter {
 public:
  WktWriter(Buffer& out, ByteCursor& in) : out_{out}, in_{in} {}

  void append_named(int depth) {
    constexpr int kDeepest = 200;
    if (depth > kDeepest) throw Error{"collections are nested too deeply"};
    const Shape shape = read_header();
    out_.append(kShapeNames[static_cast<size_t>(shape) - 1]);
    if (shape != Shape::kPoint && in_.peek_rest().starts_with(std::string_view{"\0\0\0\0", 4})) {
      out_.append(' ');
    }
    append_body(shape, depth);
  }

 private:
  uint64_t read_number(size_t size) {
    return is_big_endian_ ? in_.big_endian(size) : in_.little_endian(size);
  }

  Shape read_header() {
    const uint8_t order = in_.u8();
    is_big_endian_ = order == 0;
    const uint64_t code = read_number(4);
    if (order > 1 || code < 1 || code > kShapeNames.size()) throw Error{"unknown shape"};
    return static_cast<Shape>(code);
  }

  void append_coordinates() {
    const auto x = std::bit_cast<double>(read_number(8));
    const auto y = std::bit_cast<double>(read_number(8));
    if (!std::isfinite(x) || !std::isfinite(y)) throw Error{"a coordinate is not a number"};
    append_real(out_, x);
    out_.append(' ');
    append_real(out_, y);
  }

  void append_part(Shape whole, int depth) {
    if (whole == Shape::kLineString) return append_coordinates();
    if (whole == Shape::kPolygon) return append_body(Shape::kLineString, depth);
    if (whole == Shape::kCollection) return append_named(depth + 1);
    const Shape part = read_header();
    if (static_cast<int>(part) != static_cast<int>(whole) - 3) throw Error{"a misplaced shape"};
    append_body(part, depth);
  }

  void append_body(Shape shape, int depth) {
    if (shape == Shape::kPoint) {
      out_.append('(');
      append_coordinates();
    } else {
      const uint64_t count = read_number(4);
      if (count == 0) return out_.append("EMPTY");
      for (uint64_t i = 0; i < count; ++i) {
        out_.append(i == 0 ? '(' : ',');
        append_part(shape, depth);
      }
    }
    out_.append(')');
  }

  Buffer& out_;
  ByteCursor& in_;
  bool is_big_endian_ = false;
};

void append_wkt(Buffer& out, std::string_view stored) {
  ByteCursor in{stored};
  if (const uint32_t srid = in.u32le(); srid != 0) {
    out.append("SRID=");
    append_integer(out, srid);
    out.append(';');
  }
  WktWriter{out, in}.append_named(0);
  if (!in.empty()) throw Error{"bytes follow the shape"};
}

}  // namespace

bool append_geometry(Buffer& out, std::string_view stored) {
  out.append('"');
  const size_t start = out.size();
  try {
    // A NOT NULL column that was given no value holds no bytes.
    if (!stored.empty()) append_wkt(out, stored);
  } catch (const Error&) {
    // Older servers store whatever they are given, so this is no sign of a damaged log.
    out.truncate(start);
    out.append("?\"");
    return false;
  }
  out.append('"');
  return true;
}

}  // namespace binlog
