#include "source/followed_tables.h"

namespace binlog {

bool FollowedTables::matches(const TableName& name) const {
  if (name == also) return true;
  const bool is_servers_own = name.db == "mysql" || name.db == "sys" ||
                              name.db == "performance_schema" || name.db == "information_schema";
  if (is_servers_own && by_flags.included().empty() && by_config.included().empty()) return false;
  return by_flags.matches(name.db, name.table) && by_config.matches(name.db, name.table);
}

std::string FollowedTables::fingerprint() const {
  std::string text;
  for (const TableFilter* filter : {&by_flags, &by_config}) {
    for (const TablePattern& pattern : filter->included()) text += "+" + pattern.text();
    for (const TablePattern& pattern : filter->excluded()) text += "-" + pattern.text();
    text += ";";
  }
  return text;
}

}  // namespace binlog
