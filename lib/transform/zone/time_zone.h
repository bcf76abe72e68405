#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/time.h"

namespace cctz {
class time_zone;
}  // namespace cctz

namespace binlog {

// Cheap to copy.
class TimeZone {
 public:
  // "UTC", "local", "Asia/Shanghai", "+08:00" or "GMT+8", which is east of Greenwich as in Java.
  // Throws UsageError.
  explicit TimeZone(std::string_view name = "UTC");

  // When the zone's clocks showed `wall` (see Moment); the first time, if they did twice.
  UnixMicros instant_of(UnixMicros wall) const;
  // By strftime's pattern, with %E3S for seconds with a fraction and %Ez for "+08:00".
  std::string format(const std::string& pattern, UnixMicros instant) const;
  // The same for what a clock showed, which stays as it is even if the zone skipped that hour.
  std::string format_wall(const std::string& pattern, UnixMicros wall) const;

 private:
  std::shared_ptr<const cctz::time_zone> zone_;
};

}  // namespace binlog
