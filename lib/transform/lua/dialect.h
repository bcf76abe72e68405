#pragma once

struct lua_State;

namespace binlog {

// Lua's own libraries, kept off the stream's stdin and stdout, with the names and the number
// formatting of Lua 5.1, and the json module.
void open_libraries(lua_State* lua);

}  // namespace binlog
