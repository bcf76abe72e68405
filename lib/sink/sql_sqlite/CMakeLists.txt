binlog_library(OPTIONAL USES sink/sql PACKAGES sqlite3)
