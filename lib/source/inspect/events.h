#pragma once

#include "source/tail_options.h"
#include "stream/line_writer.h"

namespace binlog {

// Lists the raw events of the range. An offset names an event here, not a transaction, so that a
// damaged transaction can be looked into. If it throws, all that came before has been written.
void list_events(const TailOptions& options, bool as_json, LineWriter& out);

}  // namespace binlog
