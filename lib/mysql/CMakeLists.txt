binlog_library(USES decode PACKAGES libmariadb)
