#pragma once

#include <string>

#include "base/text.h"
#include "schema/sql_cursor.h"

namespace binlog {

// The start of a statement in UTF-8, unless it may set a password.
inline std::string shown_sql(const Statement& statement, size_t limit = std::string::npos) {
  const std::string lower = to_lower(statement.sql);
  const bool is_secret = (lower.find("identified") != std::string::npos ||
                          lower.find("password") != std::string::npos) &&
                         summarize(statement).kind == StatementSummary::Kind::kIgnored;
  if (is_secret) return "(a statement on accounts)";
  return sql_text_to_utf8(statement.sql.substr(0, limit), statement.client_charset);
}

}  // namespace binlog
