#pragma once

#include <string_view>

#include "base/buffer.h"

namespace binlog {

// Appends what the compressed part of one of MariaDB's compressed events or columns holds: a header
// byte, the length, and deflated data, with zlib's wrapper or without. Throws Error on damage.
void inflate_mariadb(std::string_view packed, Buffer& out);

}  // namespace binlog
