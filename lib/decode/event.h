#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "schema/dialect.h"

namespace binlog {

enum class EventType : uint8_t {
  kStartV3 = 1,
  kQuery = 2,
  kStop = 3,
  kRotate = 4,
  kIntvar = 5,
  kAppendBlock = 9,
  kDeleteFile = 11,
  kRand = 13,
  kUserVar = 14,
  kFormatDescription = 15,
  kXid = 16,
  kBeginLoadQuery = 17,
  kExecuteLoadQuery = 18,
  kTableMap = 19,
  kWriteRowsV1 = 23,
  kUpdateRowsV1 = 24,
  kDeleteRowsV1 = 25,
  kIncident = 26,
  kHeartbeat = 27,
  kIgnorable = 28,
  kRowsQuery = 29,
  kWriteRows = 30,
  kUpdateRows = 31,
  kDeleteRows = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kPreviousGtids = 35,
  kTransactionContext = 36,
  kViewChange = 37,
  kXaPrepare = 38,
  kPartialUpdateRows = 39,
  kTransactionPayload = 40,
  kHeartbeatV2 = 41,
  kTaggedGtid = 42,
  // MariaDB's own.
  kAnnotateRows = 160,
  kBinlogCheckpoint = 161,
  kMariadbGtid = 162,
  kGtidList = 163,
  kStartEncryption = 164,
  kCompressedQuery = 165,
  kCompressedWriteRowsV1 = 166,
  kCompressedUpdateRowsV1 = 167,
  kCompressedDeleteRowsV1 = 168,
  kCompressedWriteRows = 169,
  kCompressedUpdateRows = 170,
  kCompressedDeleteRows = 171,
};

// "table_map", "write_rows"; "unknown_100" for a type that is not listed above.
std::string event_type_name(EventType type);

// Any of the types that carry row images.
constexpr bool is_rows_event(EventType type) {
  using enum EventType;
  return (type >= kWriteRowsV1 && type <= kDeleteRowsV1) ||
         (type >= kWriteRows && type <= kDeleteRows) || type == kPartialUpdateRows ||
         (type >= kCompressedWriteRowsV1 && type <= kCompressedDeleteRows);
}

// What a file's format description says of the events after it.
struct LogFormat {
  std::string server_version;
  Dialect dialect;
  bool has_checksums = false;
  std::string post_header_sizes;  // By event type, from 1.

  size_t post_header_size(EventType type) const {
    const size_t index = static_cast<size_t>(type) - 1;
    return index < post_header_sizes.size() ? static_cast<uint8_t>(post_header_sizes[index]) : 0;
  }
};

// A view of one event.
struct Event {
  static constexpr size_t kHeaderSize = 19;
  static constexpr size_t kChecksumSize = 4;
  // A server logs no event above max_allowed_packet, which is at most 1 GiB, plus its header.
  static constexpr size_t kSizeLimit = (1U << 30) + (1U << 20);

  static constexpr uint16_t kThreadSpecific = 0x04;
  static constexpr uint16_t kSuppressUse = 0x08;
  static constexpr uint16_t kArtificial = 0x20;  // Made by the sender; not in any file.
  static constexpr uint16_t kIgnorable = 0x80;

  uint32_t seconds = 0;
  EventType type{};
  uint32_t server_id = 0;
  uint32_t size = 0;        // As logged, with header and checksum.
  uint32_t end_offset = 0;  // The low 32 bits of the offset after it.
  uint16_t flags = 0;
  std::string_view body;  // Post-header and payload, without the checksum.
};

}  // namespace binlog
