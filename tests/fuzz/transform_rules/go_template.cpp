#include "transform/rules/go_template.h"

#include "base/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using binlog::Cell;
  constexpr Cell kCells[] = {{Cell::Kind::kInteger, "-7"},
                             {Cell::Kind::kText, ""},
                             {Cell::Kind::kReal, "1.5e300"},
                             {Cell::Kind::kJson, R"({"a":[1,"\n"]})"},
                             {}};
  try {
    binlog::Buffer out;
    const binlog::GoTemplate format{{reinterpret_cast<const char*>(data), size}};
    format.append(out, [&](size_t name) { return kCells[name % std::size(kCells)]; });
  } catch (const binlog::Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
