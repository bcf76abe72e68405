find_library(CCTZ cctz REQUIRED)
binlog_library(USES transform LINKS ${CCTZ})
