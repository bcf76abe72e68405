#pragma once

#include <string_view>

#include "stream/record.h"

namespace binlog {

// Where binlog-route puts lines. It passes each mark to stdout once all before it is safe.
class Outlet {
 public:
  virtual ~Outlet() = default;

  // Writes `line`, which has no line end, where `record` and its shard's `branch` belong.
  virtual void take(const Record& record, std::string_view line, std::string_view branch) = 0;
  virtual void take_mark(const Record& mark) = 0;
  // `input` has nothing ready. Returns when it has, or sooner.
  virtual void idle(int input) = 0;

  virtual void finish() = 0;
  // After a fault in the input: sees to what came before it, as far as that can be done.
  virtual void wind_up() = 0;
};

}  // namespace binlog
