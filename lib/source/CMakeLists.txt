binlog_library(USES mysql)
