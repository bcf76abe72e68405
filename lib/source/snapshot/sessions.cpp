#include "source/snapshot/sessions.h"

#include <mysqld_error.h>

namespace binlog {

void Sessions::expect(const std::string& identity) {
  if (std::exchange(identity_, identity) != identity) close();
}

void Sessions::close() {
  control_.reset();
  for (std::optional<Server>& reader : readers_) reader.reset();
}

Server Sessions::open() const {
  Server server{options_, false};
  if (!identity_.empty() && server.identity() != identity_) {
    throw TransientError{server.address() + " has become another server",
                         "connect to one server, not to a load balancer"};
  }
  const Dialect& dialect = server.dialect();
  // A short wait for a table's lock, since the stream stands still meanwhile.
  std::string settings =
      "SET time_zone = '+00:00', lock_wait_timeout = 1, net_write_timeout = 31536000, "
      "sql_big_selects = 1, ";
  settings += dialect.mariadb ? "max_statement_time = 0" : "max_execution_time = 0";
  if (dialect.mariadb || dialect.version < 80000) settings += ", query_cache_type = OFF";
  server.connection().execute(settings);
  server.connection().execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
  return server;
}

Server& Sessions::control() { return control_ ? *control_ : control_.emplace(open()); }

Connection& Sessions::reader(size_t number) {
  std::optional<Server>& reader = readers_[number];
  if (!reader) {
    Server server = open();
    // A cursor may be any date that a table can hold.
    server.connection().execute(
        "SET character_set_results = NULL, sql_mode = 'ALLOW_INVALID_DATES'");
    reader.emplace(std::move(server));
  }
  return reader->connection();
}

bool gave_way(const ServerError& error) {
  return error.code() == ER_LOCK_WAIT_TIMEOUT || error.code() == ER_LOCK_DEADLOCK ||
         error.code() == ER_TABLE_DEF_CHANGED;
}

}  // namespace binlog
