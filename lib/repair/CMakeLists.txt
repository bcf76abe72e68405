binlog_library(USES flow mysql transform)
