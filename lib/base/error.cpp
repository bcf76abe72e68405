#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace binlog {

void throw_errno(std::string_view action, std::string hint) {
  const std::string reason = std::generic_category().message(errno);
  throw Error{"cannot " + std::string{action} + ": " + reason, std::move(hint)};
}

}  // namespace binlog
