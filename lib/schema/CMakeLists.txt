binlog_library(USES base)
