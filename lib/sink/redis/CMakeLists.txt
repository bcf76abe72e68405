binlog_library(OPTIONAL USES sink transform/lua_host PACKAGES hiredis)
