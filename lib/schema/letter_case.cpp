#include "schema/letter_case.h"

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "schema/charset.h"

namespace binlog {
namespace {

bool is_ascii_name(std::string_view name) {
  return std::ranges::all_of(name, [](char c) { return static_cast<uint8_t>(c) < 0x80; });
}

char32_t lower_case_letter(char32_t letter) {
  static const auto unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr) throw_errno("load the C.UTF-8 locale");
  return towlower_l(letter, unicode);
}

}  // namespace

std::string folded(std::string_view name) {
  std::string result;
  while (!name.empty()) {
    const size_t size = Charset::utf8mb4().character_size(name);
    if (size == 1) {
      result += to_lower(name.substr(0, 1));
    } else {
      char32_t letter = static_cast<uint8_t>(name[0]) & (0x7FU >> size);
      for (const char c : name.substr(1, size - 1)) letter = letter << 6 | (c & 0x3F);
      char bytes[4];
      result.append(bytes, write_utf8(bytes, lower_case_letter(letter)));
    }
    name.remove_prefix(size);
  }
  return result;
}

TableName folded(const TableName& name) { return {folded(name.db), folded(name.table)}; }

bool same_name(std::string_view a, std::string_view b) {
  if (equals_ignoring_case(a, b)) return true;
  return !is_ascii_name(a) && !is_ascii_name(b) && folded(a) == folded(b);
}

}  // namespace binlog
