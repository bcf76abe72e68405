#include "repair/group.h"

#include <algorithm>

#include "base/error.h"
#include "stream/json_text.h"
#include "stream/json_value.h"

namespace binlog {
namespace {

constexpr int kGroupVersion = 1;
constexpr size_t kGroupOverhead = 512;

}  // namespace

bool Group::awaits(const std::string& shard) const {
  return std::ranges::count(shards, shard) > 0 &&
         std::ranges::count(parts, shard, &Part::shard) == 0;
}

bool Group::is_complete() const {
  return !shards.empty() &&
         std::ranges::none_of(shards, [&](const std::string& shard) { return awaits(shard); });
}

bool Group::has_open_parts() const { return std::ranges::any_of(parts, &Part::is_open); }

size_t Group::size() const {
  size_t bytes = kGroupOverhead;
  for (const Part& part : parts) bytes += part.undo.size();
  return bytes;
}

std::string Group::text() const {
  std::vector<std::string> entries;
  Buffer out;
  for (const Part& part : parts) {
    JsonObject entry{out};
    entry.text("shard", part.shard).text("pos", part.pos).text("undo", part.undo);
    entry.text("obstacle", part.obstacle).close();
    entries.push_back(out.str());
    out.clear();
  }
  JsonObject object{out};
  object.number("version", kGroupVersion).text("shards", join(shards, ","));
  object.text("failure", failure).number("failed_at", failed_at);
  object.raw("parts", "[" + join(entries, ",") + "]").close();
  return out.str();
}

Group Group::parse(std::string_view text) {
  const JsonValue object = JsonValue::parse(text);
  if (object["version"].integer<int>() != kGroupVersion) {
    throw Error{"the checkpoint holds a transaction of an unknown version", "use a later release"};
  }
  Group group{.failure = object["failure"].text(),
              .failed_at = object["failed_at"].integer<UnixMicros>().value_or(0)};
  const std::string shards = object["shards"].text();
  for (const std::string_view shard : split(shards, ',')) group.shards.emplace_back(shard);
  for (const JsonValue part : object["parts"].elements()) {
    group.parts.push_back(
        {part["shard"].text(), part["pos"].text(), part["undo"].text(), part["obstacle"].text()});
  }
  return group;
}

}  // namespace binlog
