binlog_library(USES transform/rules transform/zone PACKAGES libcrypto)
