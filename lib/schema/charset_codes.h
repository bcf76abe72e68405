#pragma once

#include <span>
#include <string>
#include <string_view>

#include "schema/charset_facts.h"

namespace binlog {

inline constexpr char32_t kNoCharacter = 0xFFFFFFFF;

// The bytes of the character that `text` starts with; 1 for a byte that starts none.
size_t code_size(const CharsetFacts& charset, std::string_view text);

// Gives the character of a code. Cheap to make: a set's table is filled once, on first use.
class CodeReader {
 public:
  explicit CodeReader(const CharsetFacts& charset);

  // `code` is as long as code_size() says. The result is a Unicode scalar value or kNoCharacter.
  char32_t character(std::string_view code) const;
  // The reverse, by a slow search. Empty if the set lacks the character. Not for UTF-8.
  std::string code(char32_t point) const;

 private:
  CharsetForm form_;
  std::span<const char16_t> table_;
};

}  // namespace binlog
