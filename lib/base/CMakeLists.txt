binlog_library(PACKAGES fmt libzstd libcrypto)
