// The only file that includes CLI11, which is slow to compile.
#include "cli/parse.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "base/text.h"

namespace binlog {
namespace {

// Stands for an empty value, which CLI11 would look for in the next argument.
constexpr const char* kEmptyValue = "\x01";

CLI::Option* declare(CLI::App& app, const Flag& flag) {
  std::string names = flag.name();
  if (!flag.short_name.empty()) names = flag.short_name + "," + names;
  if (flag.value_name.empty()) return app.add_flag(names);
  if (flag.is_positional()) {
    std::replace_if(
        names.begin(), names.end(), [](char c) { return std::isalnum(c) == 0; }, '_');
  }
  CLI::Option* option = app.add_option(names)->type_size(1)->required(flag.is_required);
  if (!flag.environment_name.empty()) option->envname(flag.environment_name);
  if (flag.is_positional() && flag.is_repeatable)
    return option->expected(1, -1)->allow_extra_args();
  return option->expected(1)->take_all()->allow_extra_args(false);
}

void mark_empty_values(const std::list<Flag>& flags, std::vector<std::string>& arguments) {
  for (std::string& argument : arguments) {
    if (argument == "--") return;
    for (const Flag& flag : flags) {
      if (flag.is_positional()) continue;
      const bool is_bare =
          argument == flag.long_name || (argument == flag.short_name && !argument.empty());
      if ((flag.value_may_be_absent && is_bare) || argument == flag.long_name + "=") {
        argument = flag.long_name + "=" + (is_bare ? Flag::kAbsent : kEmptyValue);
      }
    }
  }
}

void give(const Flag& flag, const std::string& value) {
  if (flag.value_name.empty()) {
    if (value != "true" && value != "{}" && value != "1") throw UsageError{"it takes no value"};
    return flag.take("");
  }
  if (flag.allowed.empty()) return flag.take(value == kEmptyValue ? "" : value);
  for (const std::string& choice : flag.allowed) {
    if (equals_ignoring_case(choice, value)) return flag.take(choice);
  }
  throw UsageError{"'" + excerpt(value) + "' is not one of " + join(flag.allowed, ", ")};
}

// Names only the flag: what follows it may be a password.
[[noreturn]] void refuse_extra(const std::string& argument) {
  if (!argument.starts_with('-')) throw UsageError{"there is an argument too many"};
  const size_t end = argument.starts_with("--") ? argument.find('=') : 2;
  throw UsageError{"unknown flag " + argument.substr(0, end)};
}

}  // namespace

void parse_flags(const std::list<Flag>& flags, std::vector<std::string> arguments) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<const CLI::Option*> options;
  options.reserve(flags.size());
  for (const Flag& flag : flags) options.push_back(declare(app, flag));
  mark_empty_values(flags, arguments);
  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string cause = error.what();
    throw UsageError{cause.substr(0, cause.find(':')) + " needs a value"};
  } catch (const CLI::ParseError& error) {
    throw UsageError{error.what()};
  }
  for (const std::string& extra : app.remaining()) {
    if (extra != "--") refuse_extra(extra);
  }

  auto option = options.begin();
  for (const Flag& flag : flags) {
    const std::vector<std::string>& values = (*option++)->results();
    try {
      if (values.size() > 1 && !flag.is_repeatable && !flag.value_name.empty()) {
        throw UsageError{"it may be given only once"};
      }
      for (const std::string& value : values) give(flag, value);
    } catch (const UsageError& error) {
      throw UsageError{flag.name() + ": " + error.what(), error.hint()};
    }
  }
}

}  // namespace binlog
