#include "schema/dialect.h"

#include "base/text.h"

namespace binlog {

Dialect Dialect::of_version(std::string_view version_text) {
  Dialect dialect;
  dialect.mariadb = to_lower(version_text).find("mariadb") != std::string::npos;
  // MariaDB 10 greets clients with this in front, for the sake of old replicas.
  if (dialect.mariadb && version_text.starts_with("5.5.5-")) version_text.remove_prefix(6);
  auto parts = split(version_text.substr(0, version_text.find_first_not_of("0123456789.")), '.');
  parts.resize(3);
  dialect.version = 0;
  for (const std::string_view part : parts) {
    dialect.version = dialect.version * 100 + parse_integer<uint8_t>(part).value_or(0);
  }
  return dialect;
}

}  // namespace binlog
