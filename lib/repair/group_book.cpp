#include "repair/group_book.h"

#include <algorithm>

#include "base/text.h"
#include "stream/json_text.h"

namespace binlog {
namespace {

const std::string kGroupPrefix = "group/";

}  // namespace

GroupBook::GroupBook(const State& stored, LineWriter& reports) : reports_{reports} {
  for (const auto& [name, text] : stored) {
    if (!name.starts_with(kGroupPrefix)) continue;
    const std::string uuid = name.substr(kGroupPrefix.size());
    open(uuid).group = Group::parse(text);
    stored_.insert(uuid);
    settle(uuid);
  }
  changed_.clear();
}

GroupBook::Entry& GroupBook::open(const std::string& uuid) {
  const auto [place, is_new] = places_.try_emplace(uuid, Place{&undecided_, next_number_});
  if (is_new) undecided_[next_number_++] = {uuid, {}, Clock::now()};
  return place->second.shelf->at(place->second.number);
}

const Group* GroupBook::find(const std::string& uuid) const {
  const auto place = places_.find(uuid);
  return place == places_.end() ? nullptr : &place->second.shelf->at(place->second.number).group;
}

void GroupBook::add_part(const std::string& uuid, const std::vector<std::string>& shards,
                         Part part) {
  Group& group = open(uuid).group;
  for (const std::string& shard : shards) {
    if (std::ranges::count(group.shards, shard) == 0) group.shards.push_back(shard);
  }
  if (group.has_failed() && group.parts.empty())
    report("failed", uuid, {{"reason", group.failure}});
  group.parts.push_back(std::move(part));
  settle(uuid);
}

void GroupBook::fail(const std::string& uuid, const std::string& reason) {
  Group& group = open(uuid).group;
  if (group.has_failed()) return;
  group.failure = reason;
  group.failed_at = now_micros();
  // With no part, it may be a transaction that has been confirmed.
  if (!group.parts.empty()) report("failed", uuid, {{"reason", reason}});
  for (const Part& part : group.parts) {
    if (!part.is_open()) report("released", uuid, {{"shard", part.shard}, {"pos", part.pos}});
  }
  settle(uuid);
}

void GroupBook::close_part(const std::string& uuid, const std::string& shard, bool was_reversed) {
  if (find(uuid) == nullptr) return;
  Group& group = open(uuid).group;
  for (Part& part : group.parts) {
    if (part.shard != shard || !part.is_open()) continue;
    part.undo.clear();
    part.obstacle.clear();
    reported_stuck_.erase({uuid, shard});
    if (group.has_failed()) {
      report(was_reversed ? "compensated" : "released", uuid,
             {{"shard", shard}, {"pos", part.pos}});
    }
    return settle(uuid);
  }
}

void GroupBook::report_stuck(const std::string& uuid, const Part& part, const std::string& reason) {
  if (!reported_stuck_.emplace(uuid, part.shard).second) return;
  report("stuck", uuid,
         {{"shard", part.shard}, {"pos", part.pos}, {"reason", reason}, {"undo", part.undo}});
}

void GroupBook::forget_failures_before(UnixMicros time) {
  std::erase_if(remembered_, [&](const auto& numbered) {
    const Entry& entry = numbered.second;
    if (entry.group.failed_at >= time) return false;
    places_.erase(entry.uuid);
    changed_.insert(entry.uuid);
    return true;
  });
}

void GroupBook::settle(const std::string& uuid) {
  changed_.insert(uuid);
  Place& place = places_.at(uuid);
  auto node = place.shelf->extract(place.number);
  Entry& entry = node.mapped();
  const Group& group = entry.group;
  undecided_size_ -= std::exchange(entry.counted_size, 0);

  if (group.has_failed() && group.has_open_parts()) {
    place.shelf = &failing_;
  } else if (group.is_complete()) {
    if (!group.has_failed()) report("confirmed", uuid, {{"xa_dbunits", join(group.shards, ",")}});
    places_.erase(uuid);
    return;
  } else if (group.has_failed()) {
    place.shelf = &remembered_;
  } else {
    place.shelf = &undecided_;
    undecided_size_ += entry.counted_size = group.size();
  }
  place.shelf->insert(std::move(node));
}

void GroupBook::report(std::string_view op, const std::string& uuid,
                       const std::map<std::string, std::string>& members) {
  JsonObject line{reports_.buffer()};
  line.text("op", op).text("ts", format_time(now_micros())).text("xa_uuid", uuid);
  for (const auto& [name, value] : members) {
    if (!value.empty()) line.text(name, value);
  }
  line.close_line();
}

void GroupBook::add_changes(StatePatch& patch) {
  for (const std::string& uuid : std::exchange(changed_, {})) {
    if (const Group* group = find(uuid)) {
      patch[kGroupPrefix + uuid] = group->text();
      stored_.insert(uuid);
    } else if (stored_.erase(uuid) > 0) {
      patch[kGroupPrefix + uuid] = std::nullopt;
    }
  }
}

}  // namespace binlog
