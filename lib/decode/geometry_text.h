#pragma once

#include <string_view>

#include "base/buffer.h"

namespace binlog {

// Appends a stored spatial value (an SRID, then WKB) as a JSON string:
// "SRID=4326;POINT(116.4 39.9)". Bytes that are no geometry become "?", and the result is false.
bool append_geometry(Buffer& out, std::string_view stored);

}  // namespace binlog
