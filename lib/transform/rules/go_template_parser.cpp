#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "transform/rules/go_json.h"
#include "transform/rules/go_template_tree.h"

namespace binlog {
namespace {

class GoTemplateParser {
 public:
  using Node = GoTemplate::Node;
  using Kind = Node::Kind;

  GoTemplateParser(std::string_view text, std::vector<std::string>& names)
      : rest_{text}, names_{names} {}

  std::vector<Node> parse() {
    Node all = list();
    if (!rest_.empty()) fail("this has no {{if}} before it");
    return std::move(all.children);
  }

 private:
  static constexpr int kDepthLimit = 64;
  static constexpr std::string_view kSpaces = " \t\r\n";

  struct Function {
    std::string_view name;
    Kind kind;
    size_t fewest;
    size_t most;
  };
  static constexpr Function kFunctions[] = {
      {"printf", Kind::kPrintf, 1, 99}, {"not", Kind::kNot, 1, 1}, {"and", Kind::kAnd, 1, 99},
      {"or", Kind::kOr, 1, 99},         {"eq", Kind::kEq, 2, 99},  {"ne", Kind::kNe, 2, 2},
      {"lt", Kind::kLt, 2, 2},          {"le", Kind::kLe, 2, 2},   {"gt", Kind::kGt, 2, 2},
      {"ge", Kind::kGe, 2, 2},
  };

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error{
        fmt::format("{}, at {}", cause, rest_.empty() ? "the end" : "'" + excerpt(rest_, 24) + "'"),
        "a template has {{.column}}, index, printf, if, comparisons, and, or and not; "
        "for more, use a Lua script"};
  }

  void descend() {
    if (++depth_ > kDepthLimit) fail("the template is nested too deeply");
  }
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
  }
  bool take(std::string_view wanted) {
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(wanted.size());
    return found;
  }
  std::string_view next_word() const {
    const auto end = std::ranges::find_if(
        rest_, [](unsigned char c) { return c < 0x80 && c != '_' && std::isalnum(c) == 0; });
    return {rest_.begin(), end};
  }
  bool take_word(std::string_view word) {
    skip_spaces();
    return next_word() == word && take(word);
  }
  void close_action() {
    skip_spaces();
    if (take("-}}")) return skip_spaces();
    if (!take("}}")) fail("expected }}");
  }

  // Up to the end, or to the word of an {{else}} or {{end}}.
  Node list() {
    Node result{Kind::kList};
    while (!rest_.empty()) {
      std::string_view text = rest_.substr(0, rest_.find("{{"));
      rest_.remove_prefix(text.size());
      const bool has_action = take("{{");
      if (take("- ")) text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
      if (!text.empty()) result.children.push_back({Kind::kLiteral, std::string{text}});
      if (!has_action) break;
      skip_spaces();
      if (next_word() == "else" || next_word() == "end") break;
      if (take_word("if")) {
        result.children.push_back(condition());
        continue;
      }
      if (take("/*")) {
        rest_.remove_prefix(std::min(rest_.find("*/"), rest_.size()));
        take("*/");
      } else {
        result.children.push_back(pipeline());
      }
      close_action();
    }
    return result;
  }

  Node condition() {
    descend();
    Node result{Kind::kIf};
    result.children.push_back(pipeline());
    close_action();
    result.children.push_back(list());
    const bool has_else = take_word("else");
    if (has_else && take_word("if")) {
      result.children.push_back(condition());
    } else {
      if (has_else) close_action();
      result.children.push_back(has_else ? list() : Node{Kind::kList});
      if (!take_word("end")) fail("expected {{end}}");
      close_action();
    }
    --depth_;
    return result;
  }

  Node pipeline() {
    const int depth = depth_;
    std::vector<Node> piped;
    do {
      descend();
      Node next = command(std::move(piped));
      piped.clear();
      piped.push_back(std::move(next));
      skip_spaces();
    } while (take("|"));
    depth_ = depth;
    return std::move(piped[0]);
  }

  bool at_operand() {
    skip_spaces();
    return !rest_.empty() && !rest_.starts_with("-}}") && rest_.find_first_of("|)}") != 0;
  }

  // `piped` is the result of the command before it, if any.
  Node command(std::vector<Node> piped) {
    for (const Function& function : kFunctions) {
      if (!take_word(function.name)) continue;
      Node call{function.kind};
      while (at_operand()) call.children.push_back(operand());
      if (!piped.empty()) call.children.push_back(std::move(piped[0]));
      if (call.children.size() < function.fewest || call.children.size() > function.most) {
        fail(fmt::format("{} has the wrong number of arguments", function.name));
      }
      if (call.kind == Kind::kPrintf) compile_format(call);
      return call;
    }
    if (!piped.empty()) fail("expected a supported function after |");
    return take_word("index") ? index() : operand();
  }

  Node index() {
    skip_spaces();
    Node result = take(". ") ? column(quoted()) : operand();
    while (at_operand()) {
      result =
          member(std::move(result), rest_.find_first_of("\"`") == 0 ? quoted() : number().text);
    }
    return result;
  }

  Node operand() {
    skip_spaces();
    if (take("(")) {
      Node inside = pipeline();
      if (!take(")")) fail("expected )");
      return inside;
    }
    if (take(".") || take("$.")) {
      Node result = column(field_name());
      while (take(".")) result = member(std::move(result), field_name());
      return result;
    }
    if (rest_.find_first_of("\"`") == 0) return {Kind::kLiteral, quoted()};
    if (rest_.find_first_of("-0123456789") == 0) return number();
    fail(next_word().empty() ? "expected a value such as .column"
                             : fmt::format("'{}' is not supported here", excerpt(next_word())));
  }

  std::string field_name() {
    std::string name{next_word()};
    if (name.empty()) fail("expected a column's name after the dot");
    take(name);
    return name;
  }

  Node column(const std::string& name) {
    Node result{Kind::kColumn};
    result.column = std::ranges::find(names_, name) - names_.begin();
    if (result.column == names_.size()) names_.push_back(name);
    return result;
  }

  Node member(Node parent, std::string name) {
    int depth = 0;
    for (const Node* at = &parent; at->kind == Kind::kMember; at = &at->children[0]) ++depth;
    if (depth > kDepthLimit) fail("the template is nested too deeply");
    Node result{Kind::kMember, std::move(name)};
    result.children.push_back(std::move(parent));
    return result;
  }

  Node number() {
    const std::string text{rest_.substr(0, rest_.find_first_not_of("0123456789.", 1))};
    if (!is_number_text(text)) fail("expected a number");
    take(text);
    const bool is_real = text.find('.') != std::string::npos;
    return {Kind::kLiteral, text, is_real ? Cell::Kind::kReal : Cell::Kind::kInteger};
  }

  std::string quoted() {
    skip_spaces();
    const std::string_view quote = rest_.starts_with('`') ? "`" : "\"";
    if (!take(quote)) fail("expected a name in quotes");
    std::string text;
    while (!take(quote)) {
      const bool is_escaped = quote != "`" && take("\\");
      if (rest_.empty()) fail("a string is not closed");
      const size_t escape = std::string_view{"\"\\nrt"}.find(rest_[0]);
      if (is_escaped && escape == std::string_view::npos) fail("this escape is not supported");
      text += is_escaped ? "\"\\\n\r\t"[escape] : rest_[0];
      rest_.remove_prefix(1);
    }
    return text;
  }

  // At most three digits, which bounds the output.
  static int take_count(std::string_view& format) {
    const std::string_view digits =
        format.substr(0, std::min<size_t>(format.find_first_not_of("0123456789"), 3));
    format.remove_prefix(digits.size());
    return parse_integer<int>(digits).value_or(0);
  }

  void read_verb(std::string_view& format, PrintfPart& part) const {
    for (; format.find_first_of("-0") == 0; format.remove_prefix(1)) {
      (format[0] == '-' ? part.pads_right : part.pads_with_zeros) = true;
    }
    part.width = take_count(format);
    if (format.starts_with('.')) {
      format.remove_prefix(1);
      part.precision = take_count(format);
    }
    if (format.find_first_of(part.precision < 0 ? "svdfx" : "sf") != 0) {
      fail("printf supports %s, %v, %d, %f and %x");
    }
    part.verb = format[0];
    format.remove_prefix(1);
  }

  void compile_format(Node& call) const {
    if (call.children[0].kind != Kind::kLiteral) fail("printf needs its format in quotes");
    call.format.emplace_back();
    for (std::string_view format = call.children[0].text; !format.empty();) {
      if (format[0] != '%' || format.starts_with("%%")) {
        call.format.back().before += format[0];
        format.remove_prefix(format[0] == '%' ? 2 : 1);
        continue;
      }
      format.remove_prefix(1);
      read_verb(format, call.format.back());
      call.format.emplace_back();
    }
    if (call.format.size() != call.children.size()) fail("printf needs one value for each %");
  }

  std::string_view rest_;
  std::vector<std::string>& names_;
  int depth_ = 0;
};

}  // namespace

std::vector<GoTemplate::Node> parse_go_template(std::string_view text,
                                                std::vector<std::string>& names) {
  return GoTemplateParser{text, names}.parse();
}

}  // namespace binlog
