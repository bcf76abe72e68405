#pragma once

#include "sink/keyed_destination.h"
#include "sink/redis/client.h"
#include "sink/redis/layout.h"

namespace binlog {

// What --sweep and --verify see of Redis. An entry is a string, a row's hash, a field of a hash,
// or a member of a list or set.

// Those that the commands write.
void name_redis_entries(const RedisCommands& commands, const KeyedDestination::Take& take);
void list_redis_entries(RedisClient& client, const KeySpace& space,
                        const KeyedDestination::Take& take);
void add_entry_removal(std::string_view entry, RedisCommands& out);
std::string describe_redis_entry(std::string_view entry);

// The keys of a space, some at a time.
void scan_key_space(RedisClient& client, const KeySpace& space,
                    const std::function<void(const std::vector<std::string>&)>& take);
void read_list(RedisClient& client, std::string_view key, size_t page_size,
               const KeyedDestination::Take& take);

// For each row from 0 to `row_count`: whether Redis holds what its commands would write.
std::vector<KeyedDestination::Verdict> compare_with_redis(RedisClient& client,
                                                          const RedisCommands& commands,
                                                          size_t row_count);

}  // namespace binlog
