#include "transform/rules/date_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace binlog {
namespace {

constexpr int kFirstYear = 1900;

struct DateToken {
  std::string_view text;
  char field;
};
// A token comes before those that start it. go-mysql-transfer hands the layout on to Go, so Go's
// own reference date works too. Beyond strftime: L milliseconds, f microseconds, o the offset.
// clang-format off
constexpr DateToken kDateTokens[] = {
    {"January", 'B'}, {"Jan", 'b'}, {"Monday", 'A'}, {"Mon", 'a'}, {"MST", 'Z'}, {"Z07:00", 'o'},
    {"2006", 'Y'}, {"06", 'y'}, {"01", 'm'}, {"02", 'd'}, {"15", 'H'}, {"03", 'I'}, {"04", 'M'},
    {"05", 'S'}, {"PM", 'p'},
    {"yyyy", 'Y'}, {"YYYY", 'Y'}, {"yy", 'y'}, {"YY", 'y'},
    {"MMMM", 'B'}, {"mmmm", 'B'}, {"MMM", 'b'}, {"mmm", 'b'}, {"MM", 'm'},
    {"dddd", 'A'}, {"ddd", 'a'}, {"dd", 'd'}, {"HH", 'H'}, {"hh", 'H'}, {"mm", 'M'},
    {"SSSSSS", 'f'}, {"SSS", 'L'}, {"SS", 'S'}, {"ss", 'S'}, {"tt", 'p'},
    {"ZZZ", 'Z'}, {"zzz", 'Z'}, {"Z", 'Z'}, {"z", 'Z'}, {"o", 'o'},
};
// clang-format on

// -1 unless they are all digits.
int digits_at(std::string_view text, size_t start, size_t count) {
  int value = 0;
  for (const char c : text.substr(start, count)) {
    if (c < '0' || c > '9') return -1;
    value = value * 10 + (c - '0');
  }
  return value;
}

void append_two_digits(Buffer& out, long value) {
  out.append(static_cast<char>('0' + value / 10 % 10));
  out.append(static_cast<char>('0' + value % 10));
}

std::chrono::year_month_day day_of(const std::tm& fields) {
  return std::chrono::year{fields.tm_year + kFirstYear} / (fields.tm_mon + 1) / fields.tm_mday;
}

void append_offset(Buffer& out, long seconds) {
  if (seconds == 0) return out.append('Z');
  const long minutes = std::abs(seconds) / 60;
  out.append(fmt::format("{}{:02}:{:02}", seconds < 0 ? '-' : '+', minutes / 60, minutes % 60));
}

void append_date_field(Buffer& out, const CivilTime& time, char field) {
  const std::tm& fields = time.fields;
  switch (field) {
    case 'Y':
      append_two_digits(out, (fields.tm_year + kFirstYear) / 100);
      [[fallthrough]];
    case 'y':
      return append_two_digits(out, fields.tm_year + kFirstYear);
    case 'm':
      return append_two_digits(out, fields.tm_mon + 1);
    case 'd':
      return append_two_digits(out, fields.tm_mday);
    case 'H':
      return append_two_digits(out, fields.tm_hour);
    case 'M':
      return append_two_digits(out, fields.tm_min);
    case 'S':
      return append_two_digits(out, fields.tm_sec);
    case 'L':
    case 'f':
      return out.append(fmt::format("{0:0<{1}.{1}}", time.fraction, field == 'L' ? 3 : 6));
    case 'o':
      return append_offset(out, fields.tm_gmtoff);
    default: {
      constexpr size_t kLongestName = 64;
      const char format[] = {'%', field, 0};
      char* at = out.room(kLongestName);
      out.commit(at + std::strftime(at, kLongestName, format, &fields));
    }
  }
}

}  // namespace

std::optional<CivilTime> CivilTime::parse(std::string_view text) {
  constexpr size_t kDateSize = 10;
  constexpr size_t kDateTimeSize = 19;
  if (text.ends_with('Z')) text.remove_suffix(1);
  if (text.size() != kDateSize && text.size() < kDateTimeSize) return std::nullopt;
  CivilTime time;
  std::tm& fields = time.fields;
  fields.tm_year = digits_at(text, 0, 4) - kFirstYear;
  fields.tm_mon = digits_at(text, 5, 2) - 1;
  fields.tm_mday = digits_at(text, 8, 2);
  fields.tm_zone = "UTC";
  if (text.size() > kDateSize) {
    fields.tm_hour = digits_at(text, 11, 2);
    fields.tm_min = digits_at(text, 14, 2);
    fields.tm_sec = digits_at(text, 17, 2);
  }
  if (text.size() > kDateTimeSize) time.fraction = text.substr(kDateTimeSize + 1);
  if (std::min({fields.tm_year + kFirstYear, fields.tm_hour, fields.tm_min, fields.tm_sec}) < 0 ||
      !day_of(fields).ok()) {
    return std::nullopt;
  }
  fields.tm_wday = static_cast<int>(std::chrono::weekday{day_of(fields)}.c_encoding());
  return time;
}

void CivilTime::move_to_local_zone() {
  const std::time_t days = std::chrono::sys_days{day_of(fields)}.time_since_epoch().count();
  const std::time_t seconds =
      ((days * 24 + fields.tm_hour) * 60 + fields.tm_min) * 60 + fields.tm_sec;
  localtime_r(&seconds, &fields);
}

void CivilTime::append_to(Buffer& out) const {
  static const DateLayout layout{"yyyy-MM-dd HH:mm:ss"};
  layout.append(out, *this);
  if (fraction.empty()) return;
  out.append('.');
  out.append(fraction);
}

DateLayout::DateLayout(std::string_view text) {
  const bool has_half_days = text.find("tt") != std::string_view::npos;
  while (!text.empty()) {
    const DateToken* token = std::ranges::find_if(
        kDateTokens, [&](const DateToken& one) { return text.starts_with(one.text); });
    if (token == std::end(kDateTokens)) {
      parts_.push_back({0, text[0]});
      text.remove_prefix(1);
    } else {
      parts_.push_back({has_half_days && token->field == 'H' ? 'I' : token->field, 0});
      text.remove_prefix(token->text.size());
    }
  }
}

void DateLayout::append(Buffer& out, const CivilTime& time) const {
  for (const Part part : parts_) {
    if (part.field == 0) {
      out.append(part.literal);
    } else {
      append_date_field(out, time, part.field);
    }
  }
}

}  // namespace binlog
