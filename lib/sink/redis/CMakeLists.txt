binlog_library(OPTIONAL USES sink transform/rules PACKAGES hiredis)
