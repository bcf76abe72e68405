#pragma once

#include <functional>
#include <string_view>

#include "schema/ddl.h"

namespace binlog {

// Reads a script as the mysql client and its server would: follows DELIMITER, USE, SET NAMES and
// SET sql_mode, and hands over every other statement. An Error, also one that `handle` throws,
// gains `name` and the line.
void read_sql_script(std::string_view script, std::string_view name, const Dialect& dialect,
                     const std::function<void(const Statement&)>& handle);

}  // namespace binlog
