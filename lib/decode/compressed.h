#pragma once

#include <string_view>

#include "base/buffer.h"

namespace binlog {

// Appends what the compressed part of one of MariaDB's compressed events holds: it is a header
// byte, the length, and zlib data. Throws Error on damage.
void inflate_mariadb(std::string_view packed, Buffer& out);

}  // namespace binlog
