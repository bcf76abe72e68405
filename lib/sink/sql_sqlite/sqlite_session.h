#pragma once

#include "base/wait.h"
#include "sink/sql/session.h"

namespace binlog {

// Makes the file if there is none.
std::unique_ptr<SqlSession> open_sqlite_session(const std::string& path, Duration timeout);

}  // namespace binlog
