#include "base/buffer.h"
#include "schema/ddl.h"
#include "schema/sql_mode.h"

namespace binlog {
namespace {

// Nothing in an event says who wrote its text, but the layout is that of SHOW CREATE TABLE.
bool has_server_layout(std::string_view sql) {
  if (!sql.starts_with("CREATE TABLE ") && !sql.starts_with("CREATE OR REPLACE TABLE ")) {
    return false;
  }
  const size_t line_end = sql.find('\n');
  if (line_end == std::string_view::npos) return false;
  const std::string_view seam = sql.substr(line_end - 3, 7);
  return seam == "` (\n  `" || seam == "\" (\n  \"";
}

}  // namespace

void correct_settings_of_server_text(Statement& statement) {
  Buffer utf8;
  if (!has_server_layout(statement.sql) || !Charset::utf8mb4().append_utf8(utf8, statement.sql)) {
    return;
  }
  statement.client_charset = &Charset::utf8mb4();
  statement.sql_mode &= ~kModeNoBackslashEscapes;
}

}  // namespace binlog
