#pragma once

#include <string>
#include <vector>

#include "transform/rules/go_template.h"

namespace binlog {

// One % of a printf, with the text before it. The last has only text.
struct PrintfPart {
  std::string before;
  char verb = 0;
  bool pads_right = false;
  bool pads_with_zeros = false;
  size_t width = 0;
  int precision = -1;
};

struct GoTemplate::Node {
  // clang-format off
  enum class Kind : uint8_t {
    kLiteral, kColumn, kMember, kIf, kList,
    kPrintf, kNot, kAnd, kOr, kEq, kNe, kLt, kLe, kGt, kGe,
  };
  // clang-format on

  Kind kind = Kind::kLiteral;
  std::string text;  // A literal, or a member's name.
  Cell::Kind literal_kind = Cell::Kind::kText;
  size_t column = 0;           // In GoTemplate::names().
  std::vector<Node> children;  // Arguments; of an `if`, the condition and two lists.
  std::vector<PrintfPart> format;
  mutable Buffer result;
};

// Adds the columns that `text` reads to `names`. Throws Error.
std::vector<GoTemplate::Node> parse_go_template(std::string_view text,
                                                std::vector<std::string>& names);

}  // namespace binlog
