#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sink/sql/target.h"

namespace binlog {

// A column to make: it has the target's name, and the source's type.
struct NewColumn {
  TableSchema::Entry entry;
  std::string default_json;  // As the stream would spell the value; empty for none.
  bool is_key = false;
};

// One change to a column of the target.
struct ColumnEdit {
  enum class Action : uint8_t { kDrop, kRename, kRetype, kAllowNull, kAdd, kRecode };

  Action action;
  std::string name;  // Before the statement. Empty for kAdd.
  NewColumn column;  // For kRename only its name counts; for MySQL's kRecode, its character set.
};

// These write and run DDL in the target's dialect.
void create_table(SqlTarget& target, const TableName& name, const std::vector<NewColumn>& columns,
                  const std::vector<std::string>& key);
// In one statement for MySQL, which cannot roll DDL back. A dry run knows no columns of `table`.
void alter_table(SqlTarget& target, const TargetTable& table, std::vector<ColumnEdit> edits);
void rename_table(SqlTarget& target, const TableName& from, const TableName& to);

}  // namespace binlog
