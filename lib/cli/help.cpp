#include "cli/help.h"

#include <algorithm>

#include "base/text.h"

namespace binlog {
namespace {

constexpr size_t kHelpWidth = 100;
constexpr size_t kHelpIndent = 32;

std::string help_entry(const std::string& term, const std::string& description) {
  std::string text = "  " + term;
  size_t column = text.size() + 2 > kHelpIndent ? kHelpWidth : text.size();
  for (const std::string_view word : split(description, ' ')) {
    if (column + 1 + word.size() > kHelpWidth) {
      text += '\n';
      column = 0;
    }
    const size_t gap = column < kHelpIndent ? kHelpIndent - column : 1;
    text.append(gap, ' ').append(word);
    column += gap + word.size();
  }
  return text + "\n";
}

std::string flag_entry(const Flag& flag) {
  std::string term = flag.name();
  if (!flag.is_positional()) {
    term = (flag.short_name.empty() ? "    " : flag.short_name + ", ") + term;
    if (flag.value_may_be_absent) {
      term += "[=" + flag.value_name + "]";
    } else if (!flag.value_name.empty()) {
      term += " " + flag.value_name;
    }
  }
  std::vector<std::string> notes;
  if (!flag.allowed.empty()) notes.push_back(join(flag.allowed, " | "));
  if (flag.is_repeatable && !flag.is_positional()) notes.emplace_back("repeatable");
  if (!flag.default_text.empty()) notes.push_back("default: " + flag.default_text);
  if (!flag.environment_name.empty()) notes.push_back("or $" + flag.environment_name);
  return help_entry(term, flag.help + (notes.empty() ? "" : " (" + join(notes, "; ") + ")"));
}

std::string usage_line(const Command& command, const std::string& path) {
  std::string text = "Usage: " + path + (command.subcommands().empty() ? "" : " SUBCOMMAND");
  text += " [OPTION...]";
  for (const Flag& flag : command.flags()) {
    const std::string value = flag.value_name + (flag.is_repeatable ? "..." : "");
    if (flag.is_positional()) {
      text += flag.is_required ? " " + value : " [" + value + "]";
    } else if (flag.is_required) {
      text += " " + (flag.short_name.empty() ? flag.long_name : flag.short_name) + " " + value;
    }
  }
  return text + "\n";
}

}  // namespace

std::string help_text(const Command& command, const std::string& path) {
  std::string text = usage_line(command, path) + command.summary() + "\n";
  if (!command.subcommands().empty()) text += "\nSubcommands, each with its own --help:\n";
  for (const Command& sub : command.subcommands()) text += help_entry(sub.name(), sub.summary());

  std::vector<std::string> headings;
  for (const Flag& flag : command.flags()) {
    if (std::count(headings.begin(), headings.end(), flag.heading) == 0) {
      headings.push_back(flag.heading);
    }
  }
  for (const std::string& heading : headings) {
    text += "\n" + heading + ":\n";
    for (const Flag& flag : command.flags()) {
      if (flag.heading == heading) text += flag_entry(flag);
    }
  }
  text += "\n" + help_entry("    --help", "Print this") +
          help_entry("    --version", "Print the version");

  if (!command.examples().empty()) text += "\nExamples:\n";
  for (const std::string_view line : split(trim(command.examples()), '\n')) {
    text.append(line.empty() ? "" : "  ").append(line).append("\n");
  }
  return text;
}

}  // namespace binlog
