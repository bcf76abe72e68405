binlog_library(OPTIONAL USES sink/sql PACKAGES libpq)
