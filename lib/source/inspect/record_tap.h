#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "source/feed.h"
#include "source/tail_options.h"
#include "stream/line_writer.h"
#include "stream/mark.h"

namespace binlog {

// Runs a Tailer, whose arguments these are, and gives `take` each line but the marks. `out`, to
// which `take` writes, is flushed after each transaction.
void tap_records(const TailOptions& options, std::optional<ResumeState> resume,
                 std::unique_ptr<Feed> feed, LineWriter& out,
                 const std::function<void(const Record&)>& take);

}  // namespace binlog
