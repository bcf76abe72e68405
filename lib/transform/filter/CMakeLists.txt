binlog_library(USES transform/where transform/zone PACKAGES libcrypto)
