#include "transform/line_stage.h"

#include "stream/line_writer.h"
#include "stream/record_reader.h"

namespace binlog {

void LineStage::then(Step next) {
  struct Between {
    Buffer lines;
    RecordParser parser;
  };
  apply = [first = std::move(apply), next = std::move(next), between = std::make_shared<Between>()](
              const Record& record, Buffer& out) {
    between->lines.clear();
    first(record, between->lines);
    for (std::string_view rest = between->lines.view(); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      next(line == record.line ? record : between->parser.parse(line), out);
      rest.remove_prefix(line.size() + 1);
    }
  };
}

void LineStage::run(const std::vector<std::string>& files) const {
  exit_on_closed_output();
  LineWriter out;
  RecordReader in{files};
  in.when_idle([&] {
    out.flush();
    return idle();
  });
  try {
    while (const Record* record = in.next()) {
      const size_t whole = out.buffer().size();
      try {
        apply(*record, out.buffer());
      } catch (const Error& error) {
        out.buffer().truncate(whole);
        throw error.at(in.place());
      }
      // A mark held back behind rows that are all left out would stall the checkpoint.
      record->op == Op::kMark ? out.flush() : out.flush_if_full();
    }
  } catch (const Error&) {
    out.flush();
    throw;
  }
  out.flush();
}

}  // namespace binlog
