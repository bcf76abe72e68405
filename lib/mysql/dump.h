#pragma once

#include <optional>
#include <string_view>

#include "mysql/connection.h"
#include "stream/position.h"

namespace binlog {

struct DumpRequest {
  // The dump starts after `gtids` if they are given, else at `file`, which lies below 4 GiB.
  FilePosition file;
  std::optional<GtidSet> gtids;
  // 0 picks one at random, from a range that people do not use.
  uint32_t server_id = 0;
  Duration heartbeat{1000};
  // MariaDB sends the statement behind row events only when asked.
  bool wants_annotations = false;
};

// A connection on which the server sends its log, as it would to a replica. It is interruptible.
class Dump {
 public:
  Dump(const ConnectionOptions& options, const DumpRequest& request);

  // As Position::server. Behind a proxy or a moving name it may not be the server last spoken to.
  const std::string& server_identity() const { return server_identity_; }
  // The bytes of one event, which last until the next call. Until the first format description
  // they end in a checksum. `idle` runs while there is none.
  std::string_view next(const SocketWait::IdleAction& idle);

 private:
  Connection connection_;
  std::string server_identity_;
};

}  // namespace binlog
