binlog_library(USES stream PACKAGES libdeflate)
