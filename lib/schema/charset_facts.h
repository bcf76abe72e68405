#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace binlog {

// How bytes group into characters.
// clang-format off
enum class CharsetForm : uint8_t {
  kOneByte, kBig5, kGbk, kGb2312, kGb18030, kEucKr, kEucJp, kShiftJis,
  kUtf8, kUcs2, kUtf16, kUtf16Le, kUtf32,
};
// clang-format on

// Where the servers differ from iconv: the well-formed codes from `first` to `last` stand for
// consecutive characters from `point` on, or all for kUnassigned or kReplacement.
struct CharsetCorrection {
  static constexpr char16_t kUnassigned = 0xFFFF;
  static constexpr char16_t kReplacement = 0xFFFD;

  uint32_t first;
  uint32_t last;
  char16_t point;
};

struct CollationRange {
  uint16_t first;
  uint16_t last = first;
};

// All that Charset knows of a character set, as the servers answer for it.
struct CharsetFacts {
  std::string_view name;
  CharsetForm form;
  uint8_t max_bytes;
  const char* iconv_name;  // The nearest that iconv has; null for the forms of Unicode.
  std::vector<CollationRange> collations;
  std::vector<CharsetCorrection> corrections;
};

std::span<const CharsetFacts> all_charset_facts();

}  // namespace binlog
