#include "sink/redis/list_copy.h"

#include <fmt/core.h>

#include "transform/template.h"

namespace binlog {
namespace {

// The index counts the items that were there before ("spare"), and records which row has claimed
// which value. Removing a value starts a new "era" for it, which voids its claims. An index that
// is of another copy, or has missed a change in the list's length, is built again.
constexpr std::string_view kIndexedListScript = R"(
local call, list, index = redis.call, KEYS[1], KEYS[2]
local mode, value, row, copy = unpack(ARGV)
local length = call('LLEN', list)
if call('HGET', index, 'state') ~= '1:' .. copy .. ':' .. length then
 call('UNLINK', index)
 for i = 0, length - 1, 1000 do
  for _, item in ipairs(call('LRANGE', list, i, i + 999)) do
   call('HINCRBY', index, 'spare' .. redis.sha1hex(item), 1)
  end
 end
end
local digest = redis.sha1hex(value)
if mode == 'remove' then
 length = length - call('LREM', list, 0, value)
 call('HDEL', index, 'spare' .. digest)
 call('HINCRBY', index, 'era' .. digest, 1)
else
 local claim = redis.sha1hex(digest .. (call('HGET', index, 'era' .. digest) or 0) .. ':' .. row)
 local is_new = row == '' or call('HSETNX', index, claim, '') == 1
 if mode == 'copy' and is_new and tonumber(call('HGET', index, 'spare' .. digest) or 0) > 0 then
  call('HINCRBY', index, 'spare' .. digest, -1)
 elseif mode == 'push' or is_new then
  length = call('RPUSH', list, value)
 end
end
call('HSET', index, 'state', '1:' .. copy .. ':' .. length)
return call('EXPIRE', index, 604800))";

constexpr Verb kIndexedListChange{"EVAL", Verb::Effect::kAppends, "list", kIndexedListScript, 2};

}  // namespace

void ListCopyGuard::learn(const Record& record) {
  const std::pair copy{record.table_name(), record["partial"].is_true()};
  if (record.op == Op::kSnapshotBegin) {
    copies_.erase(copy);
    if (copies_.empty()) first_copy_ = record["copy"].text();
    copies_.insert(copy);
  }
  if (record.op != Op::kSnapshotEnd) return;
  copies_.erase(copy);
  if (!copies_.empty() || !has_indexes_) return;
  const Slots slots = client_.slots();
  const std::string pattern = fmt::format("{}{}{}*", kOwnKeyPrefix, slots.is_cluster ? "{*}" : "",
                                          glob_escaped(index_name_));
  client_.scan(pattern, "hash", [&](const std::vector<std::string>& keys) {
    RedisCommands removals{slots};
    for (const std::string& key : keys) removals.add(verb::kUnlink, key);
    client_.run(removals);
  });
  has_indexes_ = false;
}

void ListCopyGuard::add(const Record& row, const RedisCommands& commands, RedisCommands& out) {
  size_t pushes = 0;
  for (const RedisCommands::Command& command : commands) {
    const std::string_view key = commands.key(command);
    const std::vector<std::string_view> words = commands.words(command);
    if (command.verb->type != "list") {
      out.add(*command.verb, key, words);
      continue;
    }
    const bool is_push = command.verb == &verb::kRpush;
    Buffer identity;
    if (is_push && row.key.exists()) {
      identity.append(fmt::format("{}:{}:", row.table_name().quoted(), pushes++));
      append_key_text(identity, row.key);
    }
    const char* mode = !is_push ? "remove" : row.op == Op::kSnapshot ? "copy" : "push";
    out.add(kIndexedListChange, key,
            {out.slots().own_key(command.slot, index_name_ + std::string{key}), mode, words.back(),
             identity.view(), first_copy_});
    has_indexes_ = true;
  }
}

}  // namespace binlog
