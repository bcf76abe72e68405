#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "mysql/connection_options.h"
#include "mysql/socket_wait.h"
#include "schema/dialect.h"

namespace binlog {

// The server refused a statement, and the connection is still good.
class ServerError : public Error {
 public:
  ServerError(unsigned code, const std::string& cause, std::string hint)
      : Error{cause, std::move(hint)}, code_{code} {}
  unsigned code() const { return code_; }

 private:
  unsigned code_;
};

// A session with a MySQL or MariaDB server, in utf8mb4. What may pass, such as a refused or lost
// connection, throws TransientError; what the server refuses, ServerError.
class Connection {
 public:
  struct ResultColumn {
    std::string name;
    unsigned type = 0;  // enum_field_types
    bool is_binary = false;
  };
  // NULL is an empty optional.
  using RowView = std::span<const std::optional<std::string_view>>;
  // NULL is "".
  using Row = std::vector<std::string>;

  // An interruptible connection throws Interrupted from a wait once a stop has been requested:
  // right for a source, and wrong for a sink, which drains.
  explicit Connection(ConnectionOptions options, bool is_interruptible = false);

  const ConnectionOptions& options() const { return options_; }
  const Dialect& dialect() const { return dialect_; }

  // Returns the number of rows changed.
  uint64_t execute(std::string_view sql);
  std::vector<Row> query(std::string_view sql);
  // Gives rows as they arrive. If `take` throws, the connection is unusable.
  void stream(std::string_view sql, const std::function<void(RowView)>& take);
  // Of the last result; current already while stream() gives rows.
  const std::vector<ResultColumn>& result_columns() const { return result_columns_; }
  // `text` as a string literal, for this session's sql_mode.
  std::string quote(std::string_view text) const;

  // For what this class does not wrap: hold a waiting() during the call, and fail() if it fails.
  st_mysql* handle() const { return handle_.get(); }
  SocketWait waiting(const SocketWait::IdleAction* idle = nullptr) const {
    return {options_.read_timeout, is_interruptible_, idle};
  }
  [[noreturn]] void fail(const SocketWait& wait) const;

 private:
  bool try_login(SslMode mode);
  void login();

  ConnectionOptions options_;
  bool is_interruptible_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  Dialect dialect_;
  std::vector<ResultColumn> result_columns_;
};

}  // namespace binlog
