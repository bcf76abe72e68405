#pragma once

#include <span>
#include <vector>

#include "stream/per_table.h"
#include "stream/table_pattern.h"
#include "transform/rules/rule_plan.h"

namespace binlog {

// A row line with the rules that apply to it. An image is taken apart when first asked for.
class RuledChange {
 public:
  const Record& record() const { return *record_; }
  // In the file's order. Empty if no rule names the table: then ask for no image.
  std::span<const RulePlan> plans() const { return plans_; }
  // "insert" (a snapshot row too), "update" or "delete".
  std::string_view action() const;

  // The row as it is now or, after a delete, as it was. What a partial image lacks is taken from
  // `before` and the key, if they have it.
  const RowImage& row() const;
  // Of an update: the row as it was.
  const RowImage& old_row() const;

 private:
  friend class RuleSet;

  const Record* record_ = nullptr;
  std::span<const RulePlan> plans_;
  mutable RowImage row_;
  mutable RowImage old_row_;
  mutable bool has_row_ = false;
  mutable bool has_old_row_ = false;
};

// Applies rules to a stream:
//
//   if (record.op == Op::kSchema) rules.learn(record);
//   if (is_row(record.op)) {
//     const RuledChange& change = rules.match(record);
//     for (const RulePlan& plan : change.plans()) plan.append_value(out, change.row());
//   }
class RuleSet {
 public:
  explicit RuleSet(std::vector<Rule> rules);

  const std::vector<Rule>& rules() const { return rules_; }
  std::vector<const Rule*> rules_for(std::string_view db, std::string_view table) const;

  // Takes a `schema` line. The table's plans end here.
  void learn(const Record& schema_line);
  // Both throw Error if a rule names the table and no `schema` line came, or the two do not fit.
  std::span<const RulePlan> plans(std::string_view db, std::string_view table);
  // The result lasts until the next call, and no longer than `row`.
  const RuledChange& match(const Record& row);

 private:
  struct TableRules {
    std::vector<const Rule*> rules;
    std::optional<TableSchema> schema;
    std::vector<RulePlan> plans;
  };
  TableRules& table_rules(std::string_view db, std::string_view table);

  std::vector<Rule> rules_;
  std::vector<TablePattern> patterns_;
  PerTable<TableRules> tables_;
  RuledChange change_;
};

// The message that go-mysql-transfer sends to a queue:
// {"action":"update","timestamp":1709632800,"raw":{...},"date":{...}}
void append_transfer_message(Buffer& out, const RulePlan& plan, const RuledChange& change);

}  // namespace binlog
