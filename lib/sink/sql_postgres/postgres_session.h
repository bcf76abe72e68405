#pragma once

#include "base/url.h"
#include "base/wait.h"
#include "sink/sql/session.h"

namespace binlog {

// The URL's parameters are libpq's.
std::unique_ptr<SqlSession> open_postgres_session(const Url& url, Duration timeout);

}  // namespace binlog
