#pragma once

#include "mysql/server.h"
#include "schema/catalog.h"

namespace binlog {

// SHOW CREATE TABLE prints '?' for an emoji in the label of an ENUM or a SET. This looks for such
// labels in the first rows of the table that the server calls `present_name`, corrects `name` in
// the catalog, and warns of those that it does not find.
void recover_labels(Server& server, const TableName& present_name, const TableName& name,
                    Catalog& catalog);

}  // namespace binlog
