binlog_library(USES stream PACKAGES yaml-cpp)
