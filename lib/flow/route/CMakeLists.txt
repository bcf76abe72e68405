binlog_library(USES flow transform/lua PACKAGES libdeflate libzstd)
