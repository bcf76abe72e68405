#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace binlog {

// NAME=VALUE settings. In a name, letter case and the marks . _ - do not count.
// All its functions throw UsageError.
class FormatOptions {
 public:
  explicit FormatOptions(const std::vector<std::string>& pairs);

  std::string text(std::string_view name, std::string_view fallback);
  bool boolean(std::string_view name, bool fallback = false);
  // The first of `allowed` is the default.
  std::string choice(std::string_view name, const std::vector<std::string>& allowed);
  // Throws if one was given that nothing has asked for.
  void refuse_unread(std::string_view format) const;

 private:
  std::map<std::string, std::pair<std::string, std::string>> unread_;
  std::vector<std::string> known_;
};

}  // namespace binlog
