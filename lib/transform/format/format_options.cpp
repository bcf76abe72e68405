#include "transform/format/format_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "stream/json_text.h"

namespace binlog {
namespace {

std::string bare_name(std::string_view name) {
  std::string bare = to_lower(name);
  std::erase_if(bare, [](char c) { return c == '.' || c == '_' || c == '-'; });
  return bare;
}

}  // namespace

FormatOptions::FormatOptions(const std::vector<std::string>& pairs) {
  for (const std::string_view pair : pairs) {
    if (!is_valid_utf8(pair)) throw UsageError{"an option of the format is not UTF-8"};
    const size_t sign = pair.find('=');
    const std::string_view name = trim(pair.substr(0, sign));
    const std::string_view value = sign == std::string_view::npos ? "true" : pair.substr(sign + 1);
    unread_[bare_name(name)] = {std::string{name}, std::string{trim(value)}};
  }
}

std::string FormatOptions::text(std::string_view name, std::string_view fallback) {
  known_.emplace_back(name);
  const auto given = unread_.extract(bare_name(name));
  return given ? given.mapped().second : std::string{fallback};
}

bool FormatOptions::boolean(std::string_view name, bool fallback) {
  return choice(name, {fallback ? "true" : "false", fallback ? "false" : "true"}) == "true";
}

std::string FormatOptions::choice(std::string_view name, const std::vector<std::string>& allowed) {
  std::string value = to_lower(text(name, allowed[0]));
  if (std::ranges::find(allowed, value) != allowed.end()) return value;
  throw UsageError{
      fmt::format("{}: '{}' is not one of {}", name, excerpt(value), join(allowed, ", "))};
}

void FormatOptions::refuse_unread(std::string_view format) const {
  if (unread_.empty()) return;
  throw UsageError{
      fmt::format("{} has no option '{}'", format, excerpt(unread_.begin()->second.first)),
      "its options are " + join(known_, ", ")};
}

}  // namespace binlog
