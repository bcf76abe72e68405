#pragma once

#include "mysql/connection_options.h"
#include "sink/sql/session.h"

namespace binlog {

std::unique_ptr<SqlSession> open_mysql_session(const ConnectionOptions& options);

}  // namespace binlog
