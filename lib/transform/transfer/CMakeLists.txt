binlog_library(USES transform/rules mysql)
