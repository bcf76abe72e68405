#include "transform/rules/rule_set.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/time.h"
#include "stream/json_text.h"
#include "transform/rules/go_json.h"

namespace binlog {

std::string_view RuledChange::action() const {
  return op_name(record_->op == Op::kSnapshot ? Op::kInsert : record_->op);
}

const RowImage& RuledChange::row() const {
  if (std::exchange(has_row_, true)) return row_;
  const TableSchema& schema = plans_[0].schema();
  row_.read(*record_, record_->row(), schema);
  if (!row_.is_whole()) row_.fill_from(*record_, record_->key, schema);
  // A column that `after` lacks did not change.
  if (!row_.is_whole()) row_.fill_from(*record_, record_->before, schema);
  return row_;
}

const RowImage& RuledChange::old_row() const {
  if (std::exchange(has_old_row_, true)) return old_row_;
  const TableSchema& schema = plans_[0].schema();
  old_row_.read(*record_, record_->before, schema);
  if (!old_row_.is_whole()) {
    old_row_.fill_from(*record_, record_->old_key.exists() ? record_->old_key : record_->key,
                       schema);
  }
  return old_row_;
}

RuleSet::RuleSet(std::vector<Rule> rules) : rules_{std::move(rules)} {
  for (const Rule& rule : rules_) patterns_.emplace_back(rule.pattern);
}

std::vector<const Rule*> RuleSet::rules_for(std::string_view db, std::string_view table) const {
  std::vector<const Rule*> found;
  for (size_t i = 0; i < rules_.size(); ++i) {
    if (patterns_[i].matches(db, table)) found.push_back(&rules_[i]);
  }
  return found;
}

RuleSet::TableRules& RuleSet::table_rules(std::string_view db, std::string_view table) {
  return tables_.get(db, table, [&](const TableName&) { return TableRules{rules_for(db, table)}; });
}

void RuleSet::learn(const Record& schema_line) {
  TableRules& table = table_rules(schema_line.db, schema_line.table);
  if (table.rules.empty()) return;
  table.plans.clear();
  table.schema = TableSchema::of(schema_line);
}

std::span<const RulePlan> RuleSet::plans(std::string_view db, std::string_view table) {
  TableRules& found = table_rules(db, table);
  if (found.plans.size() == found.rules.size()) return found.plans;
  if (!found.schema) {
    throw Error{fmt::format("no schema line came for {}.{}, and its rule needs the columns' types",
                            db, table),
                "leave out --bare, and pass schema lines through every stage"};
  }
  if (found.schema->positional) {
    throw Error{fmt::format("the columns of {}.{} have no names", db, table),
                "give binlog-tail the table's definition with --schema"};
  }
  while (found.plans.size() < found.rules.size()) {
    found.plans.emplace_back(*found.rules[found.plans.size()], *found.schema);
  }
  return found.plans;
}

const RuledChange& RuleSet::match(const Record& row) {
  change_.plans_ = plans(row.db, row.table);
  change_.record_ = &row;
  change_.has_row_ = change_.has_old_row_ = false;
  return change_;
}

void append_transfer_message(Buffer& out, const RulePlan& plan, const RuledChange& change) {
  const Record& record = change.record();
  const Rule& rule = plan.rule();
  static thread_local Buffer scratch;

  const JsonValue time = record.op == Op::kSnapshot ? JsonValue{} : record["ts"];
  JsonObject message{out};
  message.text("action", change.action());
  message.number("timestamp",
                 time.is_string() ? parse_time(time.text(scratch)) / kMicrosPerSecond : 0);
  if (rule.reserve_raw_data && record.op == Op::kUpdate) {
    plan.append_json(message.member("raw"), change.old_row());
  }
  if (rule.encoder == Rule::Encoder::kJson && rule.value_formatter.empty()) {
    plan.append_json(message.member("date"), change.row());
  } else {
    scratch.clear();
    plan.append_value(scratch, change.row());
    if (!is_valid_utf8(scratch.view())) {
      throw Error{fmt::format("{}: a row of {} has binary data, which a JSON message cannot hold",
                              rule.place, plan.schema().name.text()),
                  "set binary_encoder: base64"};
    }
    append_go_string(message.member("date"), scratch.view());
  }
  message.close();
}

}  // namespace binlog
