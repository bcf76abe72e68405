#pragma once

#include <string_view>

#include "mysql/connection_options.h"

namespace binlog {

// Throws what an error number of the server or of Connector/C means for us, with its remedy:
// TransientError if a new connection may succeed, else ServerError.
[[noreturn]] void throw_client_failure(unsigned code, std::string_view message,
                                       const ConnectionOptions& options);

}  // namespace binlog
