#include "base/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace binlog {
namespace {

namespace chrono = std::chrono;

char* write_digits(char* at, int64_t value, int count, char after) {
  for (int i = count - 1; i >= 0; --i, value /= 10) at[i] = static_cast<char>('0' + value % 10);
  at[count] = after;
  return at + count + 1;
}

// Reads the fields of a time from left to right, and remembers whether any was missing.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_{text} {}

  bool accept(std::string_view any_of) {
    if (rest_.empty() || any_of.find(rest_[0]) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }
  std::string_view digits(size_t most) {
    const size_t count = std::min({rest_.find_first_not_of("0123456789"), rest_.size(), most});
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  int number(size_t most_digits, int lowest, int highest) {
    const int value = parse_integer<int>(digits(most_digits)).value_or(-1);
    valid_ = valid_ && value >= lowest && value <= highest;
    return value;
  }
  int number_after(std::string_view separators, int lowest, int highest) {
    valid_ = accept(separators) && valid_;
    return number(2, lowest, highest);
  }
  // Seconds east of UTC, if a zone is named.
  std::optional<int> zone() {
    rest_ = trim(rest_);
    if (equals_ignoring_case(rest_, "z") || equals_ignoring_case(rest_, "utc")) {
      rest_ = {};
      return 0;
    }
    const int sign = rest_.starts_with('-') ? -1 : 1;
    if (!accept("+-")) return std::nullopt;
    const int hours = number(2, 0, 14);
    const int minutes = accept(":") || !rest_.empty() ? number(2, 0, 59) : 0;
    return sign * (hours * 3600 + minutes * 60);
  }
  bool read_all() const { return valid_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool valid_ = true;
};

std::optional<UnixMicros> parse_absolute_time(std::string_view text) {
  TimeScanner in{text};
  const int year = in.number(4, 1970, 9999);
  const auto month = static_cast<unsigned>(in.number_after("-/.", 1, 12));
  const auto day = static_cast<unsigned>(in.number_after("-/.", 1, 31));
  std::tm fields{.tm_mday = static_cast<int>(day),
                 .tm_mon = static_cast<int>(month) - 1,
                 .tm_year = year - 1900,
                 .tm_isdst = -1};
  std::string fraction;
  if (in.accept("Tt ")) {
    fields.tm_hour = in.number(2, 0, 23);
    fields.tm_min = in.number_after(":", 0, 59);
    if (in.accept(":")) fields.tm_sec = in.number(2, 0, 59);
    if (in.accept(".,")) fraction = in.digits(9);
  }
  const std::optional<int> zone = in.zone();
  if (!in.read_all() || !(chrono::year{year} / chrono::month{month} / chrono::day{day}).ok()) {
    return std::nullopt;
  }
  fraction.resize(6, '0');
  const int64_t seconds = zone ? timegm(&fields) - *zone : std::mktime(&fields);
  return seconds * kMicrosPerSecond + *parse_integer<int>(fraction);
}

std::optional<double> milliseconds_in(std::string_view unit) {
  if (unit == "ms") return 1;
  if (unit == "s" || unit == "sec") return 1000;
  if (unit == "m" || unit == "min") return 60'000;
  if (unit == "h") return 3'600'000;
  if (unit == "d") return 86'400'000;
  if (unit == "w") return 604'800'000;
  return std::nullopt;
}

}  // namespace

UnixMicros now_micros() {
  const auto now = chrono::system_clock::now().time_since_epoch();
  return chrono::duration_cast<chrono::microseconds>(now).count();
}

char* write_time(char* at, UnixMicros time) {
  const chrono::sys_time<chrono::microseconds> point{chrono::microseconds{time}};
  const auto midnight = chrono::floor<chrono::days>(point);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss clock{point - midnight};
  at = write_digits(at, static_cast<int>(date.year()), 4, '-');
  at = write_digits(at, static_cast<unsigned>(date.month()), 2, '-');
  at = write_digits(at, static_cast<unsigned>(date.day()), 2, 'T');
  at = write_digits(at, clock.hours().count(), 2, ':');
  at = write_digits(at, clock.minutes().count(), 2, ':');
  const int64_t fraction = clock.subseconds().count();
  at = write_digits(at, clock.seconds().count(), 2, fraction == 0 ? 'Z' : '.');
  return fraction == 0 ? at : write_digits(at, fraction, 6, 'Z');
}

std::string format_time(UnixMicros time) {
  char text[kLongestTimeText];
  return {text, write_time(text, time)};
}

UnixMicros parse_time(std::string_view text) {
  text = trim(text);
  if (text.starts_with('-')) return now_micros() - parse_duration(text.substr(1)).count() * 1000;
  if (const auto time = parse_absolute_time(text)) return *time;
  throw UsageError{
      fmt::format("'{}' is not a time", excerpt(text)),
      "write the year first, as in '2026-01-05 10:00' or 2026-01-05T09:00:00Z; or -2h"};
}

Duration parse_duration(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  double total = 0;
  do {
    double count = 0;
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), count, std::chars_format::fixed);
    rest.remove_prefix(static_cast<size_t>(end - rest.data()));
    const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789"));
    rest.remove_prefix(unit.size());
    const auto scale = milliseconds_in(unit.empty() && total == 0 ? "s" : trim(unit));
    total += count * scale.value_or(0);
    if (error != std::errc{} || !scale || !(count >= 0) || total > kForever.count()) {
      throw UsageError{fmt::format("'{}' is not a duration", excerpt(text)),
                       "write 250ms, 30s, 5m, 2h or 7d"};
    }
  } while (!rest.empty());
  return Duration{std::llround(total)};
}

std::string format_duration(Duration duration) {
  const int64_t milliseconds = duration.count();
  const int64_t seconds = milliseconds / 1000;
  if (seconds < 1) return fmt::format("{}ms", milliseconds);
  if (seconds < 60) return fmt::format("{:.3g}s", static_cast<double>(milliseconds) / 1000);
  const auto two_units = [](int64_t large, char large_unit, int64_t small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  if (seconds < 3600) return two_units(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86400) return two_units(seconds / 3600, 'h', seconds / 60 % 60, 'm');
  return two_units(seconds / 86400, 'd', seconds / 3600 % 24, 'h');
}

}  // namespace binlog
