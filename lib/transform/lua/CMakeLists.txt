# Lua compiled as C++ raises its errors as exceptions, so destructors run.
binlog_library(USES transform/rules PACKAGES lua5.4-c++)
