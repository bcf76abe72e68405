#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"

namespace binlog {

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);

void append_base64(Buffer& out, std::string_view bytes);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

// `byte_count` random bytes, in hex.
std::string random_hex(size_t byte_count);

}  // namespace binlog
