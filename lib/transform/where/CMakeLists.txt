binlog_library(USES transform)
