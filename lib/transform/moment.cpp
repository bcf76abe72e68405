#include "transform/moment.h"

#include <chrono>

namespace binlog {
namespace {

class MomentScanner {
 public:
  explicit MomentScanner(std::string_view text) : rest_{text} {}

  std::string_view rest() const { return rest_; }
  bool is_whole() const { return is_good_ && rest_.empty(); }

  bool accept(std::string_view any_of) {
    for (const char c : any_of) {
      if (!rest_.starts_with(c)) continue;
      rest_.remove_prefix(1);
      return true;
    }
    return false;
  }

  int64_t number(size_t fewest_digits, size_t most_digits, int64_t highest) {
    int64_t value = 0;
    size_t count = 0;
    for (; count < most_digits && count < rest_.size(); ++count) {
      if (rest_[count] < '0' || rest_[count] > '9') break;
      value = value * 10 + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    is_good_ = is_good_ && count >= fewest_digits && value <= highest;
    return value;
  }

  int64_t number_after(std::string_view separators, int64_t highest) {
    is_good_ = accept(separators) && is_good_;
    return number(1, 2, highest);
  }

 private:
  std::string_view rest_;
  bool is_good_ = true;
};

void scan_time_of_day(MomentScanner& in, Moment& moment) {
  int64_t seconds = in.number(1, 2, 23) * 3600;
  seconds += in.number_after(":", 59) * 60;
  if (in.accept(":")) seconds += in.number(1, 2, 59);
  moment.wall += seconds * kMicrosPerSecond;
  if (const std::string_view start = in.rest(); in.accept(".")) {
    int64_t micros = in.number(1, 6, kMicrosPerSecond);
    moment.fraction = start.substr(0, start.size() - in.rest().size());
    for (size_t digits = moment.fraction.size() - 1; digits < 6; ++digits) micros *= 10;
    moment.wall += micros;
  }
  in.accept(" ");
  const int sign = in.rest().starts_with('-') ? -1 : 1;
  if (in.accept("Zz")) {
    moment.offset = 0;
  } else if (in.accept("+-")) {
    const int64_t hours = in.number(2, 2, 23);
    in.accept(":");
    moment.offset = sign * static_cast<int>(hours * 3600 + in.number(0, 2, 59) * 60);
  }
}

}  // namespace

std::optional<Moment> Moment::parse(std::string_view text) {
  namespace chrono = std::chrono;
  MomentScanner in{text};
  const chrono::year year(static_cast<int>(in.number(4, 4, 9999)));
  const chrono::month month(static_cast<unsigned>(in.number_after("-/", 12)));
  const chrono::day day(static_cast<unsigned>(in.number_after("-/", 31)));
  const chrono::year_month_day date{year, month, day};
  if (!date.ok()) return std::nullopt;
  Moment moment{chrono::microseconds{chrono::sys_days{date}.time_since_epoch()}.count()};
  if (in.accept(" Tt")) scan_time_of_day(in, moment);
  if (!in.is_whole()) return std::nullopt;
  return moment;
}

}  // namespace binlog
