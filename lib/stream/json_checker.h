#pragma once

#include <string_view>

#include "stream/json_value.h"

namespace binlog {

// Checks all of one JSON text, which has RecordParser::kPadding readable bytes after it, and in
// the same pass gives an object's members. Throws Error, which quotes nothing of the text.
//
// simdjson would take twice the time, as its only full check builds a tree, and it refuses
// numbers beyond 64 bits, which a JSON column can hold.
void check_json(std::string_view padded_text, Fields& members);

// Checks just the value that starts at `at`, inside `depth` containers, and returns its end.
const char* check_json_value(std::string_view padded_text, const char* at, int depth);

}  // namespace binlog
