#include "base/url.h"

#include <algorithm>
#include <cctype>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"

namespace binlog {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

[[noreturn]] void refuse_url(const std::string& cause) {
  throw UsageError{cause,
                   "write SCHEME://USER:PASSWORD@HOST:PORT/PATH, with any of % / ? # in "
                   "the password as %25 %2F %3F %23"};
}

std::string percent_decoded(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      result += text[i];
      continue;
    }
    const auto byte = from_hex(text.substr(i + 1, 2));
    if (!byte || byte->empty()) refuse_url("the URL has a % without two hex digits after it");
    result += *byte;
    i += 2;
  }
  return result;
}

// Removes and returns what follows the first `separator`.
std::string_view cut_after(std::string_view& text, char separator) {
  const size_t at = text.find(separator);
  if (at == kNowhere) return {};
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

}  // namespace

Endpoint Endpoint::parse(std::string_view text) {
  Endpoint endpoint;
  text = trim(text);
  const size_t colon = text.rfind(':');
  if (colon != kNowhere && !text.ends_with(']')) {
    endpoint.port = parse_integer<uint16_t>(text.substr(colon + 1)).value_or(0);
    if (endpoint.port == 0) refuse_url("the port is not a number from 1 to 65535");
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  endpoint.host = percent_decoded(text);
  return endpoint;
}

std::string Endpoint::text() const {
  const std::string name = host.find(':') == kNowhere ? host : "[" + host + "]";
  return port == 0 ? name : name + ":" + std::to_string(port);
}

Url Url::parse(std::string_view text) {
  text = trim(text);
  const size_t scheme_end = text.find("://");
  if (scheme_end == kNowhere || text.find_first_of(":@") < scheme_end) {
    refuse_url("the URL does not start with SCHEME://");
  }
  Url url;
  url.scheme = to_lower(text.substr(0, scheme_end));
  text.remove_prefix(scheme_end + 3);
  const std::string_view query = cut_after(text, '?');
  const std::string_view path = cut_after(text, '/');
  // Read on, such a URL would have part of its password taken for a host or a path.
  if (path.find('@') != kNowhere || query.find('@') < query.find('=')) {
    refuse_url("the URL has an @ after its host");
  }
  url.path = percent_decoded(path);
  for (std::string_view name : split(query, '&')) {
    const std::string_view value = cut_after(name, '=');
    url.parameters[percent_decoded(name)] = percent_decoded(value);
  }
  if (const size_t at = text.rfind('@'); at != kNowhere) {
    std::string_view user = text.substr(0, at);
    if (user.find(':') != kNowhere) url.password = percent_decoded(cut_after(user, ':'));
    url.user = percent_decoded(user);
    text.remove_prefix(at + 1);
  }
  for (const std::string_view one : split(text, ',')) url.endpoints.push_back(Endpoint::parse(one));
  return url;
}

std::string Url::redacted() const {
  std::vector<std::string> hosts;
  hosts.reserve(endpoints.size());
  for (const Endpoint& endpoint : endpoints) hosts.push_back(endpoint.text());
  return scheme + "://" + (user.empty() ? "" : user + "@") + join(hosts, ",") +
         (path.empty() ? "" : "/" + path);
}

std::string percent_encoded(std::string_view text) {
  std::string result;
  for (const char& c : text) {
    const bool is_plain =
        (c > 0 && std::isalnum(c) != 0) || c == '-' || c == '.' || c == '_' || c == '~';
    result += is_plain ? std::string{c} : "%" + to_upper(to_hex({&c, 1}));
  }
  return result;
}

}  // namespace binlog
