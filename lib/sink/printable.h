#pragma once

#include <string>
#include <string_view>

#include "base/encoding.h"
#include "stream/json_text.h"

namespace binlog {

// Bytes from a destination as UTF-8: as they are if they are that, else with \xNN beyond ASCII.
inline std::string printable(std::string_view bytes) {
  if (is_valid_utf8(bytes)) return std::string{bytes};
  std::string text;
  for (const char& byte : bytes) {
    text += (byte & 0x80) == 0 ? std::string{byte} : "\\x" + to_hex({&byte, 1});
  }
  return text;
}

}  // namespace binlog
