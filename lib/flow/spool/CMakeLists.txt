binlog_library(USES flow PACKAGES libdeflate)
