#include "repair/shard_judge.h"

#include <fmt/core.h>

#include "base/log.h"
#include "mysql/server.h"

namespace binlog {
namespace {

constexpr size_t kLargestInquiry = 1000;
constexpr Duration kInquiryInterval{100};
const std::string kUnseenPart = "it is not in the log that was read, and may be from before --from";

}  // namespace

void ShardJudge::serve() {
  const Position& position = stream_.position();
  // After a failover, a place in the old server's log means nothing.
  if (inquiry_ && inquiry_->server != position.server) inquiry_.reset();
  if (inquiry_ && position.file && *position.file >= inquiry_->log_end) {
    conclude(*std::exchange(inquiry_, std::nullopt));
  }
  if (inquiry_ || !stream_.is_connected() || Clock::now() < next_inquiry_) return;
  try {
    inquire();
    backoff_.reset();
    next_inquiry_ = Clock::now() + kInquiryInterval;
  } catch (const TransientError& error) {
    log_warning(fmt::format("shard {}: {}; its parts are waited for", shard_.name, error.what()));
    next_inquiry_ = Clock::now() + backoff_.next();
  } catch (const ServerError& error) {
    throw error.at("shard " + shard_.name);
  }
}

void ShardJudge::inquire() {
  Inquiry inquiry;
  const Clock::time_point due = Clock::now() - timeout_;
  for (const auto& [number, entry] : book_.undecided()) {
    if (entry.noticed > due || inquiry.overdue.size() == kLargestInquiry) break;
    if (entry.group.awaits(shard_.name)) inquiry.overdue.push_back(entry.uuid);
  }
  if (inquiry.overdue.empty() && has_caught_up_) return;

  Server server{shard_.connection};
  Connection& connection = server.connection();
  // Asked even of no group, so that a missing table or grant shows at the start.
  std::string uuids = "NULL";
  for (const std::string& uuid : inquiry.overdue) uuids += ", " + connection.quote(uuid);
  for (const Connection::Row& row : connection.query(
           fmt::format("SELECT xa_uuid FROM {} WHERE cur_dbunit = {} AND xa_uuid IN ({})",
                       shard_.markers.quoted(), connection.quote(shard_.name), uuids))) {
    inquiry.in_table.insert(row.at(0));
  }
  inquiry.server = server.identity();
  inquiry.log_end = server.log_end();
  inquiry_ = std::move(inquiry);
}

void ShardJudge::conclude(const Inquiry& inquiry) {
  has_caught_up_ = true;
  for (const std::string& uuid : inquiry.overdue) {
    const Group* group = book_.find(uuid);
    if (group == nullptr || !group->awaits(shard_.name)) continue;
    if (inquiry.in_table.contains(uuid)) {
      // The shards' streams begin at different moments, which may fall between two parts.
      book_.add_part(uuid, {}, {.shard = shard_.name, .obstacle = kUnseenPart});
    } else {
      book_.fail(uuid, fmt::format("shard {} did not commit within {}", shard_.name,
                                   format_duration(timeout_)));
    }
  }
}

}  // namespace binlog
