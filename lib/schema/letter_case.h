#pragma once

#include <string>
#include <string_view>

#include "schema/table_name.h"

namespace binlog {

// A name in lower case, in any alphabet, as lower_case_table_names stores it.
std::string folded(std::string_view name);
TableName folded(const TableName& name);

// How the names of columns and indexes compare.
bool same_name(std::string_view a, std::string_view b);

}  // namespace binlog
