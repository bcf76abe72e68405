#include "sink/sql/definitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/sql_cursor.h"
#include "sink/sql/values.h"

namespace binlog {
namespace {

using EditAction = ColumnEdit::Action;

std::string type_for(const SqlTarget& target, const NewColumn& column) {
  return mapped_type(column.entry, column.is_key, target.engine(), target.options());
}

std::string default_clause(const SqlTarget& target, const NewColumn& column) {
  if (column.default_json.empty()) return "";
  const SqlEngine& engine = target.engine();
  SqlOptions options = target.options();
  // No row need have a zero date just because the default is one.
  if (options.zero_dates == SqlOptions::ZeroDates::kStop)
    options.zero_dates = SqlOptions::ZeroDates::kNull;
  const ValueConverter converter{SqlType::of(column.entry.type),
                                 SqlType::of(type_for(target, column), engine), engine, options};
  Buffer scratch;
  const SqlValue value = converter.convert(JsonValue{column.default_json}, scratch);
  // MySQL takes a literal only for types of a fixed limit, and gives old rows the empty value.
  const SqlType& type = converter.target();
  const bool is_large = type.family >= SqlType::Family::kJson || type.size >= 0xFFFF ||
                        type.text.starts_with("tinyt") || type.text.starts_with("tinyb");
  if (value.is_null() || (engine.is_mysql() && is_large)) return "";
  const std::string sql = engine.with_literals(converter.marker(), {&value, 1});
  return engine.is_sqlite() && sql.starts_with("CAST") ? " DEFAULT (" + sql + ")"
                                                       : " DEFAULT " + sql;
}

bool takes_null(const SqlTarget& target, const NewColumn& column) {
  if (column.is_key) return false;
  if (column.entry.nullable || !column.entry.generated.empty()) return true;
  // SQLite cannot drop the constraint later, Oracle's '' is NULL, and a zero date may become so.
  const SqlEngine& engine = target.engine();
  return !engine.is_mysql() && (!engine.is_postgres() || SqlType::of(column.entry.type).is_dated());
}

std::string column_definition(const SqlTarget& target, const NewColumn& column) {
  const char* nullability = !takes_null(target, column)  ? " NOT NULL"
                            : target.engine().is_mysql() ? " NULL"
                                                         : "";
  return fmt::format("{} {}{}{}", target.engine().quoted(column.entry.name),
                     type_for(target, column), default_clause(target, column), nullability);
}

// MySQL indexes 3072 bytes at most, and of a TEXT or a BLOB only a prefix.
std::string key_prefix(const NewColumn& column, size_t key_size) {
  const std::string_view word = column.entry.base_type();
  if (!word.ends_with("text") && !word.ends_with("blob")) return "";
  return fmt::format("({})", std::min<size_t>(768 / key_size, word.starts_with("tiny") ? 63 : 768));
}

// The column as SHOW CREATE TABLE has it, with its default and comment, in another character set.
std::string recoded_definition(SqlTarget& target, const TargetTable& table,
                               const ColumnEdit& edit) {
  const SqlEngine& engine = target.engine();
  const std::string whole =
      target.ddl_session().query("SHOW CREATE TABLE " + engine.quoted(table.name)).at(0).at(1);
  const std::string name = engine.quoted(edit.name);
  std::string_view line = std::string_view{whole}.substr(whole.find("\n  " + name + " ") + 1);
  line = line.substr(0, line.find('\n'));
  if (line.ends_with(',')) line.remove_suffix(1);
  const Statement statement{.sql = line};
  SqlCursor in{statement};
  in.advance();
  in.advance();
  if (in.at("(")) in.skip();
  const auto offset = [&] {
    return in.at_end() ? line.size() : in.token().text.data() - line.data();
  };
  const std::string_view type = line.substr(0, offset());
  while (in.accept("CHARACTER SET|COLLATE")) in.advance();
  return fmt::format("{} CHARACTER SET {} {}", type, edit.column.entry.charset,
                     line.substr(offset()));
}

void alter_mysql_table(SqlTarget& target, const TargetTable& table,
                       const std::vector<ColumnEdit>& edits) {
  const SqlEngine& engine = target.engine();
  std::vector<std::string> clauses;
  for (const ColumnEdit& edit : edits) {
    const auto is_retyped = [&](const ColumnEdit& other) {
      return other.action == EditAction::kRetype && other.name == edit.name;
    };
    const TargetTable::Column* old = table.find(edit.name);
    const std::string name = edit.name.empty() ? "" : engine.quoted(edit.name);
    if (edit.action == EditAction::kAdd) {
      clauses.push_back("ADD " + column_definition(target, edit.column));
    } else if (edit.action == EditAction::kRecode) {
      clauses.push_back("MODIFY " + recoded_definition(target, table, edit));
    } else if (edit.action == EditAction::kDrop) {
      clauses.push_back("DROP " + name);
    } else if (edit.action == EditAction::kRetype) {
      clauses.push_back(fmt::format("CHANGE {} {}", name, column_definition(target, edit.column)));
    } else if (std::ranges::any_of(edits, is_retyped)) {
      continue;
    } else if (edit.action == EditAction::kAllowNull) {
      if (old == nullptr) continue;
      std::erase(clauses, fmt::format("RENAME COLUMN {} TO {}", name,
                                      engine.quoted(edit.column.entry.name)));
      clauses.push_back(fmt::format("CHANGE {} {} {} NULL", name,
                                    engine.quoted(edit.column.entry.name), old->type.text));
    } else if (engine.version() < 80000 && old != nullptr) {
      clauses.push_back(fmt::format("CHANGE {} {} {} {}NULL", name,
                                    engine.quoted(edit.column.entry.name), old->type.text,
                                    old->is_nullable ? "" : "NOT "));
    } else {
      clauses.push_back(
          fmt::format("RENAME COLUMN {} TO {}", name, engine.quoted(edit.column.entry.name)));
    }
  }
  if (clauses.empty()) return;
  target.ddl_session().execute(
      fmt::format("ALTER TABLE {} {}", engine.quoted(table.name), join(clauses, ", ")));
}

// Alters a table of any other database, a statement a step.
class StepwiseAlter {
 public:
  StepwiseAlter(SqlTarget& target, const TableName& table)
      : target_{target}, engine_{target.engine()}, table_{engine_.quoted(table)} {}

  void run(const std::vector<ColumnEdit>& edits) {
    // Names may be swapped, so where several change, each goes by way of a free one.
    const bool may_swap = std::ranges::count(edits, EditAction::kRename, &ColumnEdit::action) > 1;
    const auto passing_name = [&](const ColumnEdit& edit) {
      return may_swap ? fmt::format("binlog_renamed_{}", &edit - edits.data()) : edit.name;
    };
    for (const ColumnEdit& edit : edits) {
      if (edit.action == EditAction::kDrop) alter("DROP COLUMN " + engine_.quoted(edit.name));
      if (edit.action == EditAction::kRename && may_swap) rename(edit.name, passing_name(edit));
    }
    for (const ColumnEdit& edit : edits) {
      const std::string& name = edit.column.entry.name;
      if (edit.action == EditAction::kRename) rename(passing_name(edit), name);
      if (edit.action == EditAction::kRetype) retype(name, type_for(target_, edit.column));
      if (edit.action == EditAction::kAllowNull) allow_null(engine_.quoted(name));
      if (edit.action == EditAction::kAdd) alter("ADD " + column_definition(target_, edit.column));
    }
  }

 private:
  void alter(const std::string& clause) {
    target_.ddl_session().execute(fmt::format("ALTER TABLE {} {}", table_, clause));
  }

  void rename(const std::string& from, const std::string& to) {
    alter(fmt::format("RENAME COLUMN {} TO {}", engine_.quoted(from), engine_.quoted(to)));
  }

  void retype(const std::string& column, const std::string& type) {
    const std::string name = engine_.quoted(column);
    if (engine_.is_oracle()) return alter(fmt::format("MODIFY {} {}", name, type));
    if (engine_.is_postgres()) {
      return alter(fmt::format("ALTER {0} TYPE {1} USING {0}::{1}", name, type));
    }
    if (target_.is_script()) return;
    alter("ADD binlog_retyped " + type);
    target_.ddl_session().execute(fmt::format("UPDATE {} SET binlog_retyped = {}", table_, name));
    alter("DROP COLUMN " + name);
    rename("binlog_retyped", column);
  }

  void allow_null(const std::string& name) {
    if (engine_.is_postgres()) alter(fmt::format("ALTER {} DROP NOT NULL", name));
    if (engine_.is_oracle() && !target_.is_script()) alter(fmt::format("MODIFY {} NULL", name));
  }

  SqlTarget& target_;
  const SqlEngine& engine_;
  std::string table_;
};

}  // namespace

void create_table(SqlTarget& target, const TableName& name, const std::vector<NewColumn>& columns,
                  const std::vector<std::string>& key) {
  const SqlEngine& engine = target.engine();
  std::vector<std::string> items;
  std::vector<std::string> key_parts(key.size());
  for (NewColumn column : columns) {
    const size_t place = std::ranges::find(key, column.entry.name) - key.begin();
    column.is_key = place < key.size();
    items.push_back(column_definition(target, column));
    if (!column.is_key) continue;
    key_parts[place] = engine.quoted(column.entry.name) +
                       (engine.is_mysql() ? key_prefix(column, key.size()) : "");
  }
  if (!key.empty()) items.push_back(fmt::format("PRIMARY KEY ({})", join(key_parts, ", ")));
  target.create_database(name.db);
  target.ddl_session().execute(fmt::format("CREATE TABLE {}{} ({})",
                                           engine.is_oracle() ? "" : "IF NOT EXISTS ",
                                           engine.quoted(name), join(items, ", ")));
}

void alter_table(SqlTarget& target, const TargetTable& table, std::vector<ColumnEdit> edits) {
  std::ranges::stable_sort(edits, {}, &ColumnEdit::action);
  if (target.engine().is_mysql()) return alter_mysql_table(target, table, edits);
  StepwiseAlter{target, table.name}.run(edits);
}

void rename_table(SqlTarget& target, const TableName& from, const TableName& to) {
  const SqlEngine& engine = target.engine();
  if (from.db != to.db) target.create_database(to.db);
  SqlSession& session = target.ddl_session();
  if (engine.is_mysql()) {
    session.execute(fmt::format("RENAME TABLE {} TO {}", engine.quoted(from), engine.quoted(to)));
    return;
  }
  if (from.db != to.db) {
    session.execute(
        fmt::format("ALTER TABLE {} SET SCHEMA {}", engine.quoted(from), engine.quoted(to.db)));
  }
  if (from.table == to.table) return;
  session.execute(fmt::format("ALTER TABLE {} RENAME TO {}",
                              engine.quoted(TableName{to.db, from.table}),
                              engine.quoted(to.table)));
}

}  // namespace binlog
