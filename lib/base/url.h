#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace binlog {

struct Endpoint {
  std::string host;
  uint16_t port = 0;  // 0 if none was given.

  // "db1", "db1:3306" or "[::1]:3306". Throws UsageError.
  static Endpoint parse(std::string_view text);
  std::string text() const;
  bool operator==(const Endpoint&) const = default;
};

// SCHEME://[USER[:PASSWORD]@]HOST[:PORT][,HOST[:PORT]...][/PATH][?NAME=VALUE&...]
// with %XX decoded. General URL parsers refuse the list of hosts that clusters need.
struct Url {
  std::string scheme;  // In lower case.
  std::string user;
  std::optional<std::string> password;
  std::vector<Endpoint> endpoints;
  std::string path;  // Without its first slash.
  std::map<std::string, std::string> parameters;

  // Throws UsageError, which never quotes the text: it may hold a password.
  static Url parse(std::string_view text);
  // Without password and parameters: fit for a message.
  std::string redacted() const;
};

// With %XX for all but letters, digits and -._~, so that it is text in any part of a URL.
std::string percent_encoded(std::string_view text);

}  // namespace binlog
