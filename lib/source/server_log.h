#pragma once

#include "mysql/dump.h"
#include "mysql/server.h"
#include "source/event_source.h"

namespace binlog {

// A server's log as it is written. It has no end; a lost connection throws TransientError.
class ServerLog : public EventSource {
 public:
  // Returns once the server has accepted the request. Any offset will do.
  ServerLog(Server& server, const DumpRequest& request, SocketWait::IdleAction idle = {});

  const Event* next() override;

 private:
  void follow_heartbeat();

  SocketWait::IdleAction idle_;
  Dump dump_;
};

}  // namespace binlog
