#pragma once

#include <string>

#include "source/transaction.h"

namespace binlog {

// An entry of a checkpoint's state by which `binlog-ckpt skip` has a source leave out one
// transaction. Its value is its version.
inline const std::string kSkipPrefix = "skip/";
inline constexpr const char* kSkipRequestVersion = "1";

inline std::string skip_request_name(const Transaction& transaction) {
  return kSkipPrefix + (transaction.has_gtid ? transaction.gtid.text() : transaction.start.text());
}

}  // namespace binlog
