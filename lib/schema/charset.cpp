#include "schema/charset.h"

#include <deque>

#include "base/text.h"
#include "base/utf8.h"
#include "schema/charset_codes.h"

namespace binlog {
namespace {

const std::deque<Charset>& all_charsets() {
  static const std::deque<Charset> charsets(all_charset_facts().begin(), all_charset_facts().end());
  return charsets;
}

}  // namespace

const Charset* Charset::by_name(std::string_view name) {
  if (equals_ignoring_case(name, "utf8")) name = "utf8mb3";
  for (const Charset& charset : all_charsets()) {
    if (equals_ignoring_case(charset.name(), name)) return &charset;
  }
  return nullptr;
}

const Charset* Charset::by_collation_name(std::string_view collation) {
  return by_name(collation.substr(0, collation.find('_')));
}

const Charset* Charset::by_collation_id(uint32_t id) {
  // MariaDB numbers a NO PAD collation 1024 above the one that pads.
  if (id >= 1024 && id < 2048) id -= 1024;
  for (const Charset& charset : all_charsets()) {
    for (const CollationRange& range : charset.facts_.collations) {
      if (id >= range.first && id <= range.last) return &charset;
    }
  }
  return nullptr;
}

const Charset& Charset::binary() {
  static const Charset& charset = *by_name("binary");
  return charset;
}

const Charset& Charset::utf8mb4() {
  static const Charset& charset = *by_name("utf8mb4");
  return charset;
}

std::string_view Charset::name() const { return facts_.name; }
bool Charset::is_binary() const { return this == &binary(); }
bool Charset::is_utf8() const { return facts_.form == CharsetForm::kUtf8; }
unsigned Charset::max_bytes_per_character() const { return facts_.max_bytes; }

bool Charset::extends_ascii() const {
  return facts_.form <= CharsetForm::kUtf8 && facts_.name != "swe7";
}

size_t Charset::character_size(std::string_view text) const { return code_size(facts_, text); }

bool Charset::append_utf8(Buffer& out, std::string_view text) const {
  // The server takes binary strings as they are.
  const CharsetFacts& facts = is_binary() ? utf8mb4().facts_ : facts_;
  const CodeReader reader{facts};
  const bool copies_ascii = extends_ascii();
  // Big5 and TIS-620 turn several codes into U+FFFD, which loses them as '?' does.
  const bool lacks_replacement = facts.iconv_name != nullptr && facts.max_bytes <= 2;
  bool is_exact = true;
  char* at = out.room(3 * text.size());
  while (!text.empty()) {
    if (copies_ascii && static_cast<uint8_t>(text[0]) < 0x80) {
      *at++ = text[0];
      text.remove_prefix(1);
      continue;
    }
    const size_t size = code_size(facts, text);
    const char32_t point = reader.character(text.substr(0, size));
    if (point == kNoCharacter || (point == 0xFFFD && lacks_replacement)) is_exact = false;
    at = write_utf8(at, point == kNoCharacter ? '?' : point);
    text.remove_prefix(size);
  }
  out.commit(at);
  return is_exact;
}

std::string Charset::from_utf8(std::string_view text) const {
  if (is_binary()) return std::string{text};
  const CodeReader utf8{utf8mb4().facts_};
  const CodeReader own{facts_};
  std::string result;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, utf8mb4().character_size(text));
    text.remove_prefix(character.size());
    std::string code;
    if (is_utf8()) {
      if (character.size() <= facts_.max_bytes) code = character;
    } else if (const char32_t point = utf8.character(character); point != kNoCharacter) {
      code = own.code(point);
    }
    result += code.empty() ? from_utf8("?") : code;
  }
  return result;
}

}  // namespace binlog
