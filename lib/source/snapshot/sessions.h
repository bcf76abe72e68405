#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mysql/server.h"

namespace binlog {

// The connections of a copy, each opened when it is first needed. They can only read.
class Sessions {
 public:
  Sessions(ConnectionOptions options, size_t readers)
      : options_{std::move(options)}, readers_(readers) {}

  // From now on, reaching another server than this one is a TransientError.
  void expect(const std::string& identity);
  void close();

  // For positions and definitions.
  Server& control();
  // For cells. Each may be used by a thread of its own.
  Connection& reader(size_t number);
  void close_reader(size_t number) { readers_[number].reset(); }

 private:
  Server open() const;

  ConnectionOptions options_;
  std::string identity_;
  std::optional<Server> control_;
  std::vector<std::optional<Server>> readers_;
};

// Whether the statement gave way to a lock or to DDL, and may succeed later.
bool gave_way(const ServerError& error);

}  // namespace binlog
