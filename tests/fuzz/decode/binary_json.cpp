// The input is a byte for the size of a list of edits, that list, and a binary JSON document.

#include <cstdlib>

#include "base/error.h"
#include "decode/column_writer.h"
#include "stream/json_value.h"

namespace {

// Whatever is printed without an Error must be JSON: an Error from the check is a crash.
template <typename Print>
void check_printing(Print print) {
  binlog::Buffer out;
  binlog::ValueScratch scratch;
  try {
    print(out, scratch);
  } catch (const binlog::Error&) {
    return;
  }
  binlog::JsonValue::parse(out.view());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace binlog;
  if (size == 0 || data[0] >= size) return 0;
  const std::string_view edits{reinterpret_cast<const char*>(data) + 1, data[0]};
  const std::string_view document{edits.data() + edits.size(), size - 1 - edits.size()};
  check_printing([&](Buffer& out, ValueScratch& scratch) {
    ColumnWriter::append_edited(out, document, edits, scratch);
  });
  check_printing(
      [&](Buffer& out, ValueScratch& scratch) { ColumnWriter::append_edits(out, edits, scratch); });
  return 0;
}
