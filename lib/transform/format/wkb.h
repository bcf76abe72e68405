#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace binlog {

// From the stream's "SRID=4326;POINT(1 2)", what the server stores: four bytes of SRID and then
// WKB, both little-endian. Empty text gives no bytes; other text that is not WKT gives nothing.
std::optional<std::string> stored_geometry_of(std::string_view text);

// The same text as the Java library JTS writes it, with no SRID: "LINESTRING (0 0, 1 1)".
std::string jts_text_of(std::string_view text);

}  // namespace binlog
