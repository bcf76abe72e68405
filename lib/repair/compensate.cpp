#include "repair/compensate.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "base/log.h"
#include "mysql/socket_wait.h"
#include "repair/shard_judge.h"
#include "repair/shard_mender.h"

namespace binlog {
namespace {

constexpr Duration kCompensatorTick{100};
// Work that is not stored is only done again, so the store need not hear of each mark.
constexpr Duration kStoreInterval{200};
constexpr Duration kForgetInterval{1000};

class Compensator {
 public:
  Compensator(const CompensateOptions& options, CompensatorStore store)
      : options_{options}, store_{std::move(store)} {
    for (const ShardAddress& address : addresses_) shards_.emplace_back(address, *this);
    store_.state.clear();
  }

  void run() {
    exit_on_closed_output();
    try {
      while (!stop_requested()) turn();
    } catch (const Interrupted&) {
      // A stop request has ended the wait for a shard's answer.
    }
    save();
  }

 private:
  struct Shard {
    Shard(const ShardAddress& at, Compensator& owner)
        : name{at.name},
          stream{at, owner.addresses_, owner.options_, owner.store_},
          judge{at, stream, owner.book_, owner.options_.timeout},
          mender{at, owner.options_, owner.book_} {}

    const std::string& name;
    ShardStream stream;
    ShardJudge judge;
    ShardMender mender;
  };

  void turn() {
    for (Shard& shard : shards_) {
      if (may_read(shard)) {
        for (Sighting& sighting : shard.stream.read()) take(shard, std::move(sighting));
      }
      shard.judge.serve();
    }
    if (Clock::now() >= next_forgetting_) {
      book_.forget_failures_before(now_micros() - options_.remember.count() * 1000);
      next_forgetting_ = Clock::now() + kForgetInterval;
    }
    // A failure is stored before it is acted on: a restart must never confirm what is half undone.
    if (!book_.failing().empty() || Clock::now() >= next_save_) save();

    std::vector<pollfd> events;
    for (Shard& shard : shards_) {
      if (shard.judge.has_caught_up()) shard.mender.serve();
      shard.mender.add_events(events);
      if (may_read(shard)) events.push_back({shard.stream.fd(), POLLIN, 0});
    }
    reports_.flush();
    wait_for_any(events, kCompensatorTick);
  }

  // At the limit, just the shards that the oldest group awaits are read, which will decide it.
  bool may_read(const Shard& shard) const {
    if (book_.undecided_size() <= options_.max_pending) return true;
    for (const auto& [number, entry] : book_.undecided()) {
      const Group& group = entry.group;
      if (std::ranges::any_of(shards_, [&](const Shard& any) { return group.awaits(any.name); })) {
        return group.awaits(shard.name);
      }
    }
    return true;
  }

  void take(const Shard& shard, Sighting sighting) {
    using enum Sighting::Kind;
    if (sighting.kind == kFailure) return book_.fail(sighting.uuid, "the application reported it");
    if (sighting.kind != kPart) {
      return book_.close_part(sighting.uuid, shard.name, sighting.kind == kReversal);
    }
    for (const std::string& name : sighting.shards) {
      if (std::ranges::count(addresses_, name, &ShardAddress::name) > 0) continue;
      log_warning_once(fmt::format("xa_dbunits names the unknown shard '{}'", excerpt(name)),
                       "its transactions stay pending until it is given with --shard");
    }
    book_.add_part(sighting.uuid, sighting.shards, std::move(sighting.part));
  }

  // Reports go first, so a crash may repeat one but loses none.
  void save() {
    reports_.flush();
    StatePatch patch;
    book_.add_changes(patch);
    for (Shard& shard : shards_) shard.stream.add_changes(patch);
    if (!patch.empty()) store_.commit(patch);
    next_save_ = Clock::now() + kStoreInterval;
  }

  const CompensateOptions& options_;
  const std::vector<ShardAddress> addresses_ = options_.addresses();
  CompensatorStore store_;
  LineWriter reports_;
  GroupBook book_{store_.state, reports_};
  std::list<Shard> shards_;
  Clock::time_point next_save_;
  Clock::time_point next_forgetting_;
};

}  // namespace

void compensate(const CompensateOptions& options, CompensatorStore store) {
  Compensator{options, std::move(store)}.run();
}

}  // namespace binlog
