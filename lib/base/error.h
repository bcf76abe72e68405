#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace binlog {

// A failure that names its cause and place, with the remedy as a hint. Exit status 1.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string hint = {})
      : std::runtime_error{cause}, hint_{std::move(hint)} {}

  const std::string& hint() const { return hint_; }

  // The same failure with a place in front: "orders.ndjson:7: cause".
  [[nodiscard]] Error at(std::string_view place) const {
    return Error{std::string{place} + ": " + what(), hint_};
  }

 private:
  std::string hint_;
};

// The command line is wrong. Exit status 2.
class UsageError : public Error {
  using Error::Error;
};

// The same request may succeed later: a lost connection, a held lock. Exit status 75.
class TransientError : public Error {
  using Error::Error;
};

// Throws Error{"cannot ACTION: " + the text of errno}.
[[noreturn]] void throw_errno(std::string_view action, std::string hint = {});

}  // namespace binlog
