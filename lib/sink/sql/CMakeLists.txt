binlog_library(USES sink transform/rules)
