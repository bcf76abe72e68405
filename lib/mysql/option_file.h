#pragma once

#include <string>

#include "mysql/connection_options.h"

namespace binlog {

// Takes the settings of the [client] and [binlog-tools] groups of a my.cnf, and of the files that
// it includes. Connector/C can read such a file too, but passes over ssl-mode without a word.
// Throws Error naming file and line.
void read_option_file(const std::string& path, ConnectionOptions& options);

}  // namespace binlog
