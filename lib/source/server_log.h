#pragma once

#include "mysql/dump.h"
#include "mysql/server.h"
#include "source/event_source.h"

namespace binlog {

// A server's log as it is written. It has no end; a lost connection throws TransientError.
class ServerLog : public EventSource {
 public:
  // Returns once the server has accepted the request. Any offset will do.
  ServerLog(Server& server, DumpRequest request, SocketWait::IdleAction idle = {});

  const Event* next() override;

  // Tells a file from an earlier one of the same name, after RESET MASTER or a restore.
  struct Stamp {
    std::string file;
    uint32_t created = 0;
    bool operator==(const Stamp&) const = default;
  };
  // Of the file last begun.
  const Stamp& stamp() const { return stamp_; }

 private:
  void follow_heartbeat();

  SocketWait::IdleAction idle_;
  Dump dump_;
  Stamp stamp_;
};

}  // namespace binlog
