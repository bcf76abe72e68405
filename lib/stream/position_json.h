#pragma once

#include "stream/json_text.h"
#include "stream/json_value.h"
#include "stream/position.h"

namespace binlog {

// A position as the members "server", "pos", "gtid_set" and "ts" of a mark or a checkpoint.
void add_position(JsonObject& object, const Position& position);
// Throws Error on a malformed member.
Position position_in(const Fields& members);

}  // namespace binlog
