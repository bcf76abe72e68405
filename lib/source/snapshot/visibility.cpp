#include "source/snapshot/visibility.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/log.h"
#include "base/text.h"
#include "source/server_scan.h"

namespace binlog {
namespace {

// MySQL: no fewer than the transactions that are logged and not yet visible. Each owns a GTID, or
// counts as anonymous, from before the one until after the other.
uint64_t count_committing(Server& server) {
  const std::string anonymous =
      server.connection()
          .query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
          .at(0)
          .at(1);
  return std::stoull(anonymous) + std::ranges::count(server.variable("gtid_owned"), '#');
}

// Transactions commit in the order of the log, so those not yet visible are its last ones. If as
// many as are committing follow `position`, none of them comes before it.
bool is_visible_without_gtids(Server& server, const Position& position, bool may_scan) {
  const FilePosition end = server.log_end();
  const uint64_t committing = count_committing(server);
  if (committing == 0) return true;
  if (!may_scan || server.variable("binlog_order_commits") != "1") return false;
  uint64_t later = 0;
  scan_log(server, position, end, TransactionReader::Holds::kStatements,
           [&](const Transaction& next) { return !next.is_real() || ++later < committing; });
  return later >= committing;
}

bool is_visible(Server& server, const Position& position, bool may_scan) {
  if (server.dialect().mariadb) {
    return !position.file || snapshot_position(server.connection()) >= *position.file;
  }
  if (!position.gtids) return is_visible_without_gtids(server, position, may_scan);
  return server.executed_gtids().contains(*position.gtids) || count_committing(server) == 0;
}

}  // namespace

void wait_until_visible(Server& server, const Position& position) {
  constexpr Duration kPatience{5000};
  constexpr int kTriesForAScan = 3;  // It takes a connection of its own.
  const Clock::time_point start = Clock::now();
  Backoff backoff{Duration{1}, Duration{20}};
  for (int tries = 1; !is_visible(server, position, tries % kTriesForAScan == 0); ++tries) {
    if (Clock::now() - start > kPatience) {
      log_warning_once("waiting for " + server.address() + " to commit what it has logged",
                       "a semi-synchronous replica may not be answering");
    }
    if (!pause_for(backoff.next())) throw Interrupted{};
  }
}

FilePosition snapshot_position(Connection& connection) {
  FilePosition position;
  for (const Connection::Row& row : connection.query("SHOW STATUS LIKE 'Binlog_snapshot_%'")) {
    if (row.at(0).ends_with("file")) position.file = row.at(1);
    if (row.at(0).ends_with("position")) position.offset = std::stoull(row.at(1));
  }
  return position;
}

}  // namespace binlog
