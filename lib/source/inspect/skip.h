#pragma once

#include <optional>
#include <string>

#include "source/inspect/location.h"
#include "source/tail_options.h"
#include "stream/mark.h"

namespace binlog {

// How a checkpoint must change for its pipeline to go on without one transaction.
struct Skip {
  TransactionLabel transaction;
  uint64_t saved_changes = 0;
  // After the transaction. Empty if others come first, which have yet to be delivered: `state`
  // then asks the source to leave the transaction out when it gets there.
  std::optional<Position> position;
  StatePatch state;
};

// Finds the transaction at `wanted`, or else the first after the checkpoint, and appends its lines
// durably to `save_to`.
Skip plan_skip(TailOptions options, const ResumeState& checkpoint,
               const std::optional<Bound>& wanted, const std::optional<std::string>& save_to);

}  // namespace binlog
