#pragma once

#include <string>
#include <vector>

#include "sink/sql/table_plan.h"

namespace binlog {

// The statements that change rows. `which` lists columns of the plan.
using ColumnList = std::vector<size_t>;

// The written columns that `image` has.
ColumnList present_columns(const TablePlan& plan, const SqlImage& image);

// These have a marker for each of `which`, or of the key, in each of `row_count` rows.
std::string insert_sql(const TablePlan& plan, const ColumnList& which, size_t row_count,
                       bool overwrites);
std::string delete_by_keys_sql(const TablePlan& plan, size_t row_count);
std::string copy_sql(const TablePlan& plan, const ColumnList& which);
void append_copy_row(Buffer& out, SqlValues row);

// That a row has the key of `image`, as the target compares keys, and exactly its values of
// `which`.
SqlPhrase row_condition(const TablePlan& plan, const SqlImage& image, const ColumnList& which);
// These change one row only, even where there is no key.
SqlPhrase insert_phrase(const TablePlan& plan, const SqlImage& row);
SqlPhrase update_phrase(const TablePlan& plan, const SqlImage& row, const ColumnList& which,
                        const SqlPhrase& condition);
SqlPhrase delete_phrase(const TablePlan& plan, const SqlPhrase& condition);

}  // namespace binlog
