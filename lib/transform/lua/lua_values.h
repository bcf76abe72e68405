#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "stream/json_value.h"
#include "transform/rules/go_json.h"

struct lua_State;

// Values on their way into and out of Lua. Each function may throw Error or raise a Lua error.

namespace binlog {

// `digits` is_number_text(). A whole number is an integer. What no integer or double holds, such
// as the top half of BIGINT UNSIGNED, is a string, so that no digit is lost.
void push_number(lua_State* lua, std::string_view digits);

enum class NullAs : uint8_t { kNil, kSentinel };
void push_json(lua_State* lua, JsonValue value, NullAs null);
// Whether that is the sentinel, json.null.
bool is_null_at(lua_State* lua, int index);

// With the fewest digits that read back the same, and no ".0".
void append_lua_number(Buffer& out, lua_State* lua, int index, NumberStyle style);

// Writes Lua values as JSON, with sorted keys. A table with the keys 1 to n is an array.
class LuaJsonWriter {
 public:
  // go-mysql-transfer writes an empty table as {} in a call, and as [] in json.encode.
  explicit LuaJsonWriter(std::string_view empty_table = "{}") : empty_table_{empty_table} {}

  // If the value was made from `original` by push_json(), all that did not change is written as
  // it stood there, and in that order.
  void append(Buffer& out, lua_State* lua, int index, JsonValue original = {});

 private:
  struct Member {
    std::string_view name;
    int index;  // Of its value, on the stack.
    size_t rank = SIZE_MAX;
    JsonValue original;
  };

  void append_value(int index, JsonValue original, int depth);
  bool is_unchanged(int index, JsonValue original);
  void append_string(std::string_view text);
  bool is_array(int table) const;
  void append_array(int table, JsonValue original, int depth);
  void append_object(int table, JsonValue original, int depth);
  void push_members(int table, size_t first, JsonValue original);

  std::string_view empty_table_;
  Buffer* out_ = nullptr;
  lua_State* lua_ = nullptr;
  std::vector<Member> members_;  // Of all the objects that are open.
  Fields fields_;
  Buffer scratch_;
};

// Provides the module `json`, and the global `null`.
void open_json(lua_State* lua);

}  // namespace binlog
