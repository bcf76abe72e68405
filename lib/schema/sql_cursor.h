#pragma once

#include <string>
#include <string_view>

#include "schema/sql_lexer.h"

namespace binlog {

// A parser's place in a statement; a copy is a bookmark. What is not there as asked throws Error.
//
// A `pattern` is keywords or symbols in upper case, separated by spaces, and may have several
// such choices separated by '|': "CHARSET|CHARACTER SET". The first that fits is taken.
class SqlCursor {
 public:
  explicit SqlCursor(const Statement& statement) : lexer_{statement}, token_{lexer_.next()} {}

  const Statement& statement() const { return lexer_.statement(); }
  bool is_mariadb() const { return statement().dialect.mariadb; }
  bool has_mode(uint64_t bit) const { return (statement().sql_mode & bit) != 0; }
  const SqlToken& token() const { return token_; }

  bool at(std::string_view pattern) const { return SqlCursor{*this}.accept(pattern); }
  bool accept(std::string_view pattern);
  void expect(std::string_view pattern);
  bool at_end() const { return token_.kind == SqlToken::Kind::kEnd || token_.text == ";"; }
  // At the end of one item of a list.
  bool at_item_end() const { return at_end() || token_.text == "," || token_.text == ")"; }

  // Passes one token, or all of a group in parentheses.
  void skip();
  void skip_item();
  void skip_to_end();
  // Passes one token, whatever it is, and never throws.
  void advance() { token_ = lexer_.next(); }

  bool at_name() const;
  // A word, a quoted name or a string, in UTF-8.
  std::string name();
  std::string database_name();
  // One without a database is in `db`, by default the statement's.
  TableName table_name() { return table_name(statement().default_db); }
  TableName table_name(std::string_view db);
  // The bytes of a string, unconverted.
  std::string bytes();
  uint64_t number();

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  bool accept_sequence(std::string_view words);

  SqlLexer lexer_;
  SqlToken token_;
};

// As the catalog spells it.
std::string default_database(const Statement& statement);

// Null `charset` means UTF-8.
std::string sql_text_to_utf8(std::string_view text, const Charset* charset);

}  // namespace binlog
