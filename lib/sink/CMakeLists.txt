binlog_library(USES stream PACKAGES libssl)
