#include "stream/record_parser.h"
#include "transform/format/formats.h"
#include "transform/format/table_format.h"
#include "transform/rules/rule_set.h"

namespace binlog {
namespace {

// go-mysql-transfer, with a rule that has only its defaults for every table.
class Transfer final : public TableFormat {
 public:
  explicit Transfer(FormatOptions& options)
      : rules_{{Rule{.place = "the transfer format",
                     .pattern = "*.*",
                     .reserve_raw_data = options.boolean("reserve_raw_data")}}} {}

 private:
  void learn(const TableSchema& schema) override {
    text_.clear();
    schema.append_to(text_);
    rules_.learn(parser_.parse(trim(text_.view())));
  }

  void add_row(const Row& row) override {
    const RuledChange& change = rules_.match(row.record);
    for (const RulePlan& plan : change.plans()) {
      text_.clear();
      append_transfer_message(text_, plan, change);
      Message message = message_for(row.record, plan.destination());
      message.value = text_.view();
      emit(message);
    }
  }

  RuleSet rules_;
  RecordParser parser_;
  Buffer text_;
};

}  // namespace

std::unique_ptr<MessageFormat> make_transfer(FormatOptions& options) {
  return std::make_unique<Transfer>(options);
}

}  // namespace binlog
