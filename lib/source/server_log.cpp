#include "source/server_log.h"

#include "decode/event_frame.h"

namespace binlog {
namespace {

constexpr uint64_t kFirstEventOffset = 4;

// A request has 32 bits for the offset, which one huge transaction can outgrow.
DumpRequest within_32_bits(DumpRequest request) {
  if (request.file.offset > UINT32_MAX) request.file.offset = kFirstEventOffset;
  return request;
}

// The first offset from `known` on that has these low bits.
uint64_t widen_offset(uint64_t low_bits, uint64_t known) {
  return known + static_cast<uint32_t>(low_bits - known);
}

}  // namespace

ServerLog::ServerLog(Server& server, const DumpRequest& request, SocketWait::IdleAction idle)
    : idle_{[] { return kForever; }},
      dump_{server.connection().options(), within_32_bits(request)} {
  if (dump_.server_identity() != server.identity()) {
    throw TransientError{server.address() + " leads to more than one server",
                         "connect to one server, not to a load balancer"};
  }
  format_.dialect = server.dialect();
  format_.has_checksums = true;
  while (ServerLog::next()->type != EventType::kFormatDescription) {
  }
  while (!request.gtids && end_ < request.file) ServerLog::next();
  if (idle) idle_ = std::move(idle);
}

const Event* ServerLog::next() {
  const std::string_view bytes = dump_.next(idle_);
  if (event_.type == EventType::kRotate) start_.file = end_.file;
  start_.offset = end_.offset;
  try {
    event_ = read_event(bytes, format_);
    switch (event_.type) {
      case EventType::kRotate:
        end_ = read_rotate(event_);
        break;
      // These two are also sent to a reader that starts in the middle of a file.
      case EventType::kStartEncryption:
        if (end_.offset + event_.size == event_.end_offset) end_.offset = event_.end_offset;
        break;
      case EventType::kFormatDescription:
        if (end_.offset == kFirstEventOffset) end_.offset += event_.size;
        stamp_ = {end_.file, event_.seconds};
        break;
      case EventType::kHeartbeat:
      case EventType::kHeartbeatV2:
        follow_heartbeat();
        break;
      default:
        if ((event_.flags & Event::kArtificial) != 0) break;
        // The server leaves events out, so sizes do not add up; MariaDB 11.4 logs no offsets.
        end_.offset += event_.size;
        if (event_.end_offset != 0) end_.offset = widen_offset(event_.end_offset, end_.offset);
        start_.offset = end_.offset - event_.size;
    }
  } catch (const Error& error) {
    throw Error{error.what(), "the server's binlog is damaged: read from a replica"}.at(
        start_.text());
  }
  return &event_;
}

void ServerLog::follow_heartbeat() {
  const FilePosition reached = read_heartbeat(event_);
  if (reached.file != end_.file) return;
  const uint64_t offset = event_.type == EventType::kHeartbeatV2
                              ? reached.offset
                              : widen_offset(reached.offset, end_.offset);
  const bool has_wrapped = event_.type == EventType::kHeartbeat && offset - end_.offset > INT32_MAX;
  if (!has_wrapped) end_.offset = std::max(end_.offset, offset);
}

}  // namespace binlog
