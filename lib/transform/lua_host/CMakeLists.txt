binlog_library(USES transform/lua mysql PACKAGES libcurl)
