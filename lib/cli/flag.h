#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace binlog {

// One flag or positional argument: the definition behind parsing, --help and completions.
struct Flag {
  // What `take` gets for an optional_value() that was left out.
  static constexpr const char* kAbsent = "\x02";

  std::string short_name;  // "-t"
  std::string long_name;   // "--table". A positional argument has neither.
  std::string value_name;  // "PATTERN"; empty for a switch. FILE, DIR and STORE complete as paths.
  std::string help;
  std::string heading;
  std::string environment_name;
  std::string default_text;
  std::vector<std::string> allowed;
  bool is_repeatable = false;
  bool is_required = false;
  bool value_may_be_absent = false;
  // Gets each value, or "" for a switch. It may throw UsageError.
  std::function<void(const std::string&)> take;

  bool is_positional() const { return long_name.empty(); }
  const std::string& name() const { return is_positional() ? value_name : long_name; }
  bool takes_path() const {
    return value_name == "FILE" || value_name == "DIR" || value_name == "STORE";
  }

  Flag& required() { return set(is_required, true); }
  Flag& repeatable() { return set(is_repeatable, true); }
  // As mysql's -p: a value must be attached, as in -pVALUE or --password=VALUE.
  Flag& optional_value() { return set(value_may_be_absent, true); }
  Flag& environment(std::string name) { return set(environment_name, std::move(name)); }
  Flag& shows_default(std::string text) { return set(default_text, std::move(text)); }
  // Any letter case is accepted; `take` gets the spelling given here.
  Flag& choices(std::vector<std::string> values) { return set(allowed, std::move(values)); }

 private:
  template <typename Member>
  Flag& set(Member& member, Member value) {
    member = std::move(value);
    return *this;
  }
};

}  // namespace binlog
