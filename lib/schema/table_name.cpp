#include "schema/table_name.h"

namespace binlog {

std::string TableName::quoted() const {
  return quote_identifier(db) + "." + quote_identifier(table);
}

std::string quote_identifier(std::string_view name) {
  std::string text = "`";
  for (const char c : name) text.append(c == '`' ? 2 : 1, c);
  return text + "`";
}

}  // namespace binlog
