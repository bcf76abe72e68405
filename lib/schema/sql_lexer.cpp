#include "schema/sql_lexer.h"

#include <algorithm>

#include "base/text.h"
#include "schema/sql_mode.h"

namespace binlog {
namespace {

bool is_word_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || static_cast<uint8_t>(c) >= 0x80;
}

bool is_blank_byte(char c) { return static_cast<uint8_t>(c) <= ' '; }

// What follows the first `closer`; nothing if there is none.
std::string_view text_after(std::string_view text, std::string_view closer) {
  const size_t at = text.find(closer);
  return text.substr(at == std::string_view::npos ? text.size() : at + closer.size());
}

void append_escaped(std::string& out, char letter) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kMeanings{"\0\b\n\r\t\x1A", 6};
  if (letter == '%' || letter == '_') out += '\\';
  const size_t at = kLetters.find(letter);
  out += at == std::string_view::npos ? letter : kMeanings[at];
}

}  // namespace

size_t SqlLexer::character_size(std::string_view text) const {
  const Charset* charset = statement_->client_charset;
  return static_cast<uint8_t>(text[0]) < 0x80 || charset == nullptr ? 1
                                                                    : charset->character_size(text);
}

bool SqlLexer::has_escapes(SqlToken::Kind kind) const {
  return kind == SqlToken::Kind::kString && (statement_->sql_mode & kModeNoBackslashEscapes) == 0;
}

void SqlLexer::enter_comment() {
  const Dialect& dialect = statement_->dialect;
  rest_.remove_prefix(2);
  const bool is_for_mariadb = dialect.mariadb && rest_.starts_with("M!");
  if (!is_for_mariadb && !rest_.starts_with('!')) {
    rest_ = text_after(rest_, "*/");
    return;
  }
  rest_.remove_prefix(is_for_mariadb ? 2 : 1);
  size_t digits = std::min(rest_.substr(0, 6).find_first_not_of("0123456789"), rest_.size());
  digits = digits < 5 ? 0 : std::min<size_t>(digits, 6);
  if (digits == 6 && !dialect.mariadb && !(rest_.size() > 6 && is_blank_byte(rest_[6]))) digits = 5;
  const uint32_t version = parse_integer<uint32_t>(rest_.substr(0, digits)).value_or(0);
  const bool is_foreign = dialect.mariadb && !is_for_mariadb && version >= 50700 && digits == 5;
  if (version <= dialect.version && !is_foreign) {
    rest_.remove_prefix(digits);
    in_versioned_comment_ = true;
    return;
  }
  // A versioned comment that is not run may hold plain comments.
  while (!rest_.empty() && !rest_.starts_with("*/")) {
    rest_ = rest_.starts_with("/*") ? text_after(rest_.substr(2), "*/") : rest_.substr(1);
  }
  rest_ = text_after(rest_, "*/");
}

void SqlLexer::skip_blanks() {
  while (!rest_.empty()) {
    if (is_blank_byte(rest_[0])) {
      rest_.remove_prefix(1);
    } else if (rest_[0] == '#' ||
               (rest_.starts_with("--") && (rest_.size() == 2 || is_blank_byte(rest_[2])))) {
      rest_ = text_after(rest_, "\n");
    } else if (rest_.starts_with("/*")) {
      enter_comment();
    } else if (in_versioned_comment_ && rest_.starts_with("*/")) {
      rest_.remove_prefix(2);
      in_versioned_comment_ = false;
    } else {
      return;
    }
  }
}

SqlToken SqlLexer::take(SqlToken::Kind kind, size_t size) {
  const SqlToken token{kind, rest_.substr(0, size)};
  rest_.remove_prefix(size);
  return token;
}

SqlToken SqlLexer::quoted(SqlToken::Kind kind, char closer) {
  const bool escapes = has_escapes(kind);
  for (size_t at = 1; at < rest_.size();) {
    if (rest_[at] == closer) {
      if (at + 1 == rest_.size() || rest_[at + 1] != closer) return take(kind, at + 1);
      at += 2;
    } else {
      at += escapes && rest_[at] == '\\' ? 2 : character_size(rest_.substr(at));
    }
  }
  return take(SqlToken::Kind::kUnclosed, rest_.size());
}

SqlToken SqlLexer::next() {
  using enum SqlToken::Kind;
  skip_blanks();
  if (rest_.empty()) return take(kEnd, 0);
  const char first = rest_[0];
  const uint64_t mode = statement_->sql_mode;
  if (first == '`') return quoted(kQuotedName, first);
  if (first == '\'') return quoted(kString, first);
  if (first == '"') return quoted((mode & kModeAnsiQuotes) != 0 ? kQuotedName : kString, first);
  if (first == '[' && (mode & kModeMssql) != 0) return quoted(kQuotedName, ']');
  if (!is_word_byte(first)) return take(kSymbol, 1);
  size_t size = 0;
  while (size < rest_.size() && is_word_byte(rest_[size])) {
    size += character_size(rest_.substr(size));
  }
  return take(kWord, size);
}

std::string SqlLexer::value(const SqlToken& token) const {
  using enum SqlToken::Kind;
  if (token.kind != kString && token.kind != kQuotedName) return std::string{token.text};
  std::string bytes;
  std::string_view inside = token.text.substr(1, token.text.size() - 2);
  while (!inside.empty()) {
    size_t size = character_size(inside);
    if (inside[0] == '\\' && has_escapes(token.kind) && inside.size() > 1) {
      append_escaped(bytes, inside[1]);
      size = 2;
    } else {
      bytes += inside.substr(0, size);
      if (inside[0] == token.text.back()) size = std::min<size_t>(2, inside.size());
    }
    inside.remove_prefix(size);
  }
  return bytes;
}

}  // namespace binlog
