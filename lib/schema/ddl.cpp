#include "schema/ddl.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "schema/parsed_statement.h"
#include "schema/table_parser.h"

namespace binlog {
namespace {

using Action = CatalogStep::Action;

constexpr std::string_view kDmlStarts = "INSERT|REPLACE|UPDATE|DELETE|LOAD|WITH|SELECT|DO|CALL|(";
constexpr std::string_view kIgnoredStarts =
    "GRANT|REVOKE|SET|FLUSH|REPAIR|INSTALL|UNINSTALL|RENAME USER|DELETE HISTORY|"
    "BEGIN|COMMIT|ROLLBACK|SAVEPOINT|RELEASE|XA|USE|LOCK|UNLOCK";
constexpr std::string_view kIgnoredObjects = "USER|ROLE|SERVER|INSTANCE|RESOURCE GROUP";
constexpr std::string_view kDatabaseObjects =
    "VIEW|TRIGGER|PROCEDURE|FUNCTION|EVENT|PACKAGE BODY|PACKAGE|LIBRARY|SEQUENCE";
constexpr std::string_view kServerObjects = "TABLESPACE|LOGFILE GROUP|SPATIAL REFERENCE SYSTEM";

// The columns of every MariaDB sequence.
constexpr std::string_view kSequenceColumns =
    "next_not_cached_value BIGINT NOT NULL, minimum_value BIGINT NOT NULL,"
    "maximum_value BIGINT NOT NULL, start_value BIGINT NOT NULL, increment BIGINT NOT NULL,"
    "cache_size BIGINT UNSIGNED NOT NULL, cycle_option TINYINT UNSIGNED NOT NULL,"
    "cycle_count BIGINT NOT NULL)";

class StatementParser {
 public:
  explicit StatementParser(const Statement& statement) : in_{statement} {}

  ParsedStatement parse() && {
    const SqlCursor start = in_;
    try {
      parse_verb();
    } catch (const Error& error) {
      out_ = {.problem = error.what()};
      if (!is_temporary_) lose_named_tables(start);
    }
    return std::move(out_);
  }

 private:
  void parse_verb() {
    while (in_.accept("SET STATEMENT")) {
      while (!in_.accept("FOR")) in_.skip();
    }
    // MariaDB's ANALYZE runs the statement that follows it.
    if (in_.accept("ANALYZE FORMAT = JSON|ANALYZE") && !in_.at(kDmlStarts)) return;
    if (in_.at_end() || in_.at(kIgnoredStarts)) return;
    if (in_.at(kDmlStarts)) {
      out_.summary = {StatementSummary::Kind::kDml, {}, parse_written_tables(in_)};
    } else if (in_.accept("CREATE")) {
      parse_create();
    } else if (in_.accept("ALTER")) {
      parse_alter();
    } else if (in_.accept("DROP")) {
      parse_drop();
    } else if (in_.accept("RENAME TABLE|RENAME TABLES")) {
      parse_rename();
    } else if (in_.accept("TRUNCATE TABLE|TRUNCATE")) {
      out_.add_effect({DdlKind::kTruncate, in_.table_name()});
    } else if (in_.accept("OPTIMIZE")) {
      in_.accept("TABLE|TABLES");
      do {
        out_.steps.push_back({Action::kOptimize, in_.table_name()});
      } while (in_.accept(","));
    } else {
      in_.fail("a statement");
    }
  }

  void parse_create() {
    const bool replaces = in_.accept("OR REPLACE");
    is_temporary_ = in_.accept("TEMPORARY");
    in_.accept("ONLINE|OFFLINE|EXTERNAL");
    if (is_temporary_) {
      in_.accept("TABLE IF NOT EXISTS|TABLE|SEQUENCE IF NOT EXISTS|SEQUENCE");
      out_.steps.push_back({Action::kCreateTemporary, in_.table_name()});
    } else if (in_.accept("TABLE")) {
      parse_create_table(replaces);
    } else if (in_.accept("DATABASE|SCHEMA")) {
      const bool conditional = in_.accept("IF NOT EXISTS");
      const std::string db = in_.database_name();
      if (replaces) drop_database(db);
      parse_database_options({Action::kCreateDatabase, {db}, {}, conditional});
    } else if (in_.accept("UNIQUE INDEX")) {
      parse_create_index(in_, IndexKind::kUnique, replaces, out_);
    } else if (in_.accept("FULLTEXT INDEX")) {
      parse_create_index(in_, IndexKind::kFullText, replaces, out_);
    } else if (in_.accept("SPATIAL INDEX")) {
      parse_create_index(in_, IndexKind::kSpatial, replaces, out_);
    } else if (in_.accept("INDEX|VECTOR INDEX")) {
      parse_create_index(in_, IndexKind::kPlain, replaces, out_);
    } else if (in_.accept("SEQUENCE")) {
      parse_create_sequence();
    } else {
      parse_other_object();
    }
  }

  void parse_create_table(bool replaces) {
    CatalogStep step{.action = Action::kCreate, .conditional = in_.accept("IF NOT EXISTS")};
    step.name = in_.table_name();
    if (replaces) out_.add_effect({DdlKind::kDrop, step.name, {}, false, true});
    if (replaces && in_.statement().failed) return out_.steps.push_back({Action::kDrop, step.name});
    out_.add_effect({DdlKind::kCreate, step.name, {}, false, true});
    if (in_.accept("LIKE|( LIKE")) {
      step.action = Action::kCopy;
      step.other = in_.table_name();
    } else if (!parse_table_body(step)) {
      step.action = Action::kLose;
      out_.problem = "its columns come from a query";
      out_.summary.kind = StatementSummary::Kind::kDml;
      out_.summary.written = {step.name};
      out_.summary.effects.back().unlogged_rows = true;
    }
    out_.steps.push_back(std::move(step));
  }

  // False if a query follows.
  bool parse_table_body(CatalogStep& step) {
    const auto at_query = [&] {
      return in_.at("SELECT|AS|IGNORE|REPLACE|TABLE|VALUES|WITH|( SELECT|( WITH|( VALUES|( TABLE");
    };
    if (!at_query() && !in_.at("( (") && in_.accept("(")) {
      parse_table_elements(in_, step.name, false, step.change);
    }
    while (!in_.at_end()) {
      if (in_.accept(",|START TRANSACTION") || parse_table_option(in_, step.change)) continue;
      if (at_query() || in_.at("( (")) return false;
      in_.expect("PARTITION BY");
      while (!in_.at_end() && !at_query()) in_.skip();
    }
    if (step.change.columns.empty()) in_.fail("columns");
    return true;
  }

  void parse_create_sequence() {
    CatalogStep step{.action = Action::kCreate, .conditional = in_.accept("IF NOT EXISTS")};
    step.name = in_.table_name();
    const Statement columns{.sql = kSequenceColumns};
    SqlCursor in{columns};
    parse_table_elements(in, step.name, false, step.change);
    step.change.is_sequence = true;
    out_.add_effect({DdlKind::kOther, {step.name.db}});
    out_.steps.push_back(std::move(step));
  }

  void parse_database_options(CatalogStep step) {
    while (!in_.at_end()) {
      if (!parse_charset_option(in_, step.change.default_charset)) in_.skip();
    }
    out_.add_effect({DdlKind::kOther, step.name});
    out_.steps.push_back(std::move(step));
  }

  void parse_alter() {
    in_.accept("ONLINE|OFFLINE");
    const bool ignores_duplicates = in_.accept("IGNORE");
    in_.accept("ONLINE");
    if (in_.accept("TABLE")) {
      parse_alter_table(in_, ignores_duplicates, out_);
    } else if (in_.accept("DATABASE|SCHEMA")) {
      const bool is_unnamed =
          in_.at("DEFAULT|CHARACTER|CHAR|COLLATE|READ|CHARSET =|ENCRYPTION =") ||
          at_unnamed_database_option();
      parse_database_options(
          {Action::kAlterDatabase,
           {is_unnamed ? default_database(in_.statement()) : in_.database_name()}});
    } else {
      parse_other_object();
    }
  }

  // These words can also be the name of a database.
  bool at_unnamed_database_option() const {
    SqlCursor ahead = in_;
    return ahead.accept("CHARSET|COMMENT|ENCRYPTION") &&
           !ahead.at("DEFAULT|CHARACTER|CHAR|CHARSET|COLLATE|READ|COMMENT|ENCRYPTION");
  }

  void parse_drop() {
    is_temporary_ = in_.accept("TEMPORARY");
    in_.accept("ONLINE|OFFLINE");
    const bool is_sequence = in_.at("SEQUENCE");
    if (in_.accept("TABLE|TABLES|SEQUENCE")) {
      in_.accept("IF EXISTS");
      do {
        const TableName name = in_.table_name();
        out_.steps.push_back({is_temporary_ ? Action::kDropTemporary : Action::kDrop, name});
        if (is_temporary_) continue;
        out_.add_effect(is_sequence ? DdlEffect{DdlKind::kOther, {name.db}}
                                    : DdlEffect{DdlKind::kDrop, name, {}, false, true});
      } while (in_.accept(","));
    } else if (in_.accept("DATABASE|SCHEMA")) {
      in_.accept("IF EXISTS");
      drop_database(in_.database_name());
    } else if (in_.accept("INDEX")) {
      parse_drop_index(in_, out_);
    } else {
      parse_other_object();
    }
  }

  void drop_database(const std::string& db) {
    out_.add_effect({DdlKind::kDropDatabase, {db}, {}, false, true});
    out_.steps.push_back({Action::kDropDatabase, {db}});
  }

  void parse_rename() {
    const bool conditional = in_.accept("IF EXISTS");
    do {
      const TableName from = in_.table_name();
      skip_lock_wait(in_);
      in_.expect("TO");
      const TableName to = in_.table_name();
      out_.add_effect({DdlKind::kRename, from, to});
      out_.steps.push_back({Action::kRename, from, to, conditional});
    } while (in_.accept(","));
    if (!in_.at_end()) in_.fail("the end");
  }

  // What is not a table: a view, a routine, an account.
  void parse_other_object() {
    if (in_.at(kIgnoredObjects)) return;
    while (!in_.accept(kDatabaseObjects)) {
      if (in_.at(kServerObjects)) return out_.add_effect({DdlKind::kOther});
      if (in_.at("TABLE")) in_.fail("a known kind of table");
      // The name of a definer may be any word.
      in_.accept("=|@");
      in_.skip();
    }
    in_.accept("IF NOT EXISTS|IF EXISTS");
    out_.add_effect({DdlKind::kOther, {in_.table_name().db}});
  }

  // Takes for a table each name that stands where one may.
  void lose_named_tables(SqlCursor in) {
    const bool lists_tables = in.at("RENAME|DROP");
    const bool is_about_index = in.at("DROP INDEX") || (in.at("CREATE") && mentions(in, "INDEX"));
    const DdlKind kind = in.at("ALTER")          ? DdlKind::kAlter
                         : in.at("CREATE TABLE") ? DdlKind::kCreate
                                                 : DdlKind::kOther;
    const bool may_hold_password = mentions(in, "IDENTIFIED|PASSWORD");
    while (in.token().kind != SqlToken::Kind::kEnd) {
      if (in.accept("RENAME COLUMN|RENAME INDEX|RENAME KEY|ON DELETE|ON UPDATE")) continue;
      if (in.accept("RENAME TABLE|RENAME TABLES|RENAME TO|RENAME AS|RENAME|TABLE|TABLES") ||
          (lists_tables && in.accept(",|TO")) || (is_about_index && in.accept("ON"))) {
        in.accept("IF NOT EXISTS|IF EXISTS");
        lose_table_at(in, kind);
      } else {
        in.advance();
      }
    }
    if (out_.steps.empty() && !may_hold_password) {
      out_.add_effect({DdlKind::kOther, {default_database(in.statement())}});
    }
  }

  void lose_table_at(SqlCursor& in, DdlKind kind) {
    try {
      const TableName name = in.table_name();
      out_.add_effect({kind, name, {}, false, true});
      out_.steps.push_back({Action::kLose, name});
    } catch (const Error&) {
      // No table is named here.
    }
  }

  static bool mentions(SqlCursor in, std::string_view pattern) {
    while (in.token().kind != SqlToken::Kind::kEnd && !in.at(pattern)) in.advance();
    return in.at(pattern);
  }

  SqlCursor in_;
  ParsedStatement out_;
  bool is_temporary_ = false;
};

}  // namespace

ParsedStatement parse_statement(const Statement& statement) {
  return StatementParser{statement}.parse();
}

StatementSummary summarize(const Statement& statement) {
  return parse_statement(statement).summary;
}

std::string_view ddl_kind_name(DdlKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"create", "alter", "rename", "truncate", "drop", "drop_database", "other"});
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace binlog
