#pragma once

#include "sink/redis/commands.h"
#include "transform/lua_host/script_host.h"

namespace binlog {

// redisOps.
ScriptModule redis_script_module();

// Throws Error on arguments that Redis would refuse: in a transaction, it would do so too late.
void add_script_call(const ScriptCall& call, RedisCommands& out);

}  // namespace binlog
