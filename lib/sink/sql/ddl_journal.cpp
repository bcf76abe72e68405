#include "sink/sql/ddl_journal.h"

#include "sink/entry_sets.h"
#include "stream/json_text.h"

namespace binlog {

std::string DdlJournal::digest_of_tables(const SourceDdl& ddl) {
  std::vector<TableName> sources{ddl.name, ddl.to};
  const auto& effects = ddl.parsed().summary.effects;
  // EXCHANGE PARTITION changes no definition.
  const bool swaps_rows =
      ddl.has_unlogged_rows && effects.size() == 2 && effects[1].kind == DdlKind::kAlter;
  if (swaps_rows) sources.push_back(effects[1].name);
  std::string text;
  for (const TableName& source : sources) {
    text += '\n';
    const auto table =
        source.table.empty() ? std::nullopt : target_.describe(naming_.table(source));
    if (!table) continue;
    text += table->name.text();
    // Elsewhere the steps of an ALTER are each made only if the table needs them.
    if (!target_.engine().is_mysql()) continue;
    const std::string name = target_.engine().quoted(table->name);
    std::string definition = target_.ddl_session().query("SHOW CREATE TABLE " + name).at(0).at(1);
    if (const size_t at = definition.find(" AUTO_INCREMENT="); at != std::string::npos) {
      definition.erase(at, definition.find(' ', at + 1) - at);
    }
    text += definition;
    if (swaps_rows && &source == &sources.back())
      text += target_.ddl_session().query("CHECKSUM TABLE " + name).at(0).at(1);
  }
  return std::to_string(digest_of_entry(text));
}

bool DdlJournal::apply_once(const SourceDdl& ddl, const Progress& progress,
                            const std::function<void()>& apply) {
  if (!progress.is_positioned() || target_.is_script()) {
    apply();
    return true;
  }
  const TargetState::Key key{"ddl", target_.options().sink.name, "-"};
  const auto record = [&](const std::string& digest) {
    Buffer text;
    JsonObject entry{text};
    entry.number("version", kSqlStateVersion).text("writer", token_).raw("line", progress.text());
    if (!digest.empty()) entry.text("tables_before", digest);
    entry.close();
    state_.put(key, text.str());
  };

  const std::optional<std::string> last = state_.get(key);
  const std::string digest = target_.engine().commits_at_ddl() ? digest_of_tables(ddl) : "";
  if (last) {
    const JsonValue entry = read_state_value(*last);
    const Progress line = Progress::parse(entry["line"].raw());
    const bool is_heeded = !target_.options().sink.reapply || entry["writer"].text() == token_;
    if (is_heeded && line.covers(progress)) {
      if (line.is_ahead_of(progress)) return false;
      if (!entry["tables_before"].exists() || entry["tables_before"].text() != digest) {
        record("");
        return false;
      }
    }
  }
  if (!digest.empty()) record(digest);
  try {
    apply();
  } catch (const TransientError&) {
    throw;
  } catch (const Error& error) {
    // A user who now alters the table by hand may be doing only a part.
    if (!digest.empty()) last ? state_.put(key, *last) : state_.erase(key);
    throw SetupError{
        "cannot follow the DDL of " + (ddl.name.table.empty() ? ddl.name.db : ddl.name.text()) +
            ": " + error.what(),
        error.hint().empty()
            ? "mend the cause in the target, or pass over the statement with --ddl skip"
            : error.hint()};
  }
  record("");
  return true;
}

}  // namespace binlog
