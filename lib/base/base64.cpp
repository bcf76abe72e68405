#include <openssl/evp.h>

#include <algorithm>

#include "base/encoding.h"

namespace binlog {

void append_base64(Buffer& out, std::string_view bytes) {
  char* at = out.room((bytes.size() + 2) / 3 * 4 + 1);
  // No value is larger than max_allowed_packet, 1 GiB, so sizes fit an int.
  out.commit(at + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(at),
                                  reinterpret_cast<const unsigned char*>(bytes.data()),
                                  static_cast<int>(bytes.size())));
}

std::string to_base64(std::string_view bytes) {
  Buffer out;
  append_base64(out, bytes);
  return out.str();
}

std::optional<std::string> from_base64(std::string_view text) {
  const size_t padding = text.size() - std::min(text.find('='), text.size());
  if (text.size() % 4 != 0 || padding > 2 || (padding > 0 && text.back() != '=')) return {};
  std::string bytes(text.size() / 4 * 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  if (size != static_cast<int>(bytes.size())) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

}  // namespace binlog
