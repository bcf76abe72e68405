#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/buffer.h"

namespace binlog {

struct CharsetFacts;

// A character set of MySQL or MariaDB. There is one lasting object for each, so pointers to
// them compare. The look-ups return null for what no server is known to have.
class Charset {
 public:
  // In any letter case. "utf8" is utf8mb3.
  static const Charset* by_name(std::string_view name);
  static const Charset* by_collation_name(std::string_view collation);
  static const Charset* by_collation_id(uint32_t id);
  static const Charset& binary();
  static const Charset& utf8mb4();

  std::string_view name() const;
  bool is_binary() const;
  bool is_utf8() const;  // utf8mb3 or utf8mb4.
  unsigned max_bytes_per_character() const;
  // Whether text with no byte above 127 reads as ASCII: not so in UTF-16, UTF-32 and swe7.
  bool extends_ascii() const;

  // The bytes, at least 1, of the character that `text` starts with. In GBK, Big5 and Shift JIS
  // the second byte of a character can look like a quote or a backslash.
  size_t character_size(std::string_view text) const;

  // Appends `text` as the server converts it to utf8mb4. What has no character becomes '?', as
  // it does there, and the result is then false. So does a surrogate, which a server may pass on
  // but UTF-8 forbids.
  bool append_utf8(Buffer& out, std::string_view text) const;
  // The reverse, with '?' for what the set lacks. Slow: for names and labels.
  std::string from_utf8(std::string_view text) const;

  explicit Charset(const CharsetFacts& facts) : facts_{facts} {}
  Charset(const Charset&) = delete;

 private:
  const CharsetFacts& facts_;
};

}  // namespace binlog
