#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "stream/gtid_set.h"

namespace binlog {

// A place in one server's logs.
struct FilePosition {
  std::string file;
  uint64_t offset = 4;

  // "binlog.000042:940". Empty if the text is not of that form.
  static std::optional<FilePosition> parse(std::string_view text);
  std::string text() const;

  // 42 of "binlog.000042".
  std::optional<uint64_t> file_number() const;
  // Whether the two files' names differ in their numbers at most.
  bool is_in_series_of(const FilePosition& other) const;

  bool operator==(const FilePosition&) const = default;
  // By the file's number, so that binlog.1000000 follows binlog.999999.
  std::weak_ordering operator<=>(const FilePosition& other) const;
};

// A point between two transactions.
struct Position {
  // Whose logs `file` is in: MySQL's server_uuid or "mariadb:SERVER_ID". Empty if that is not
  // known, as in a position that a user set.
  std::string server;
  std::optional<FilePosition> file;
  // All that came before it, where the server has GTIDs.
  std::optional<GtidSet> gtids;
  // The commit time of the transaction before it.
  std::optional<UnixMicros> time;

  // Whether a source can resume from it.
  bool is_set() const { return file || gtids; }
  // For a message.
  std::string text() const;
  bool operator==(const Position&) const = default;
};

// A point as a user names it, in --from and --until.
struct Bound {
  enum class Kind : uint8_t { kNow, kEarliest, kFile, kGtids, kTime };

  Kind kind = Kind::kNow;
  FilePosition file;  // Of a bare offset, only `offset`.
  GtidSet gtids;
  UnixMicros time = 0;

  // now | earliest | FILE:OFFSET | FILE | OFFSET | gtid:SET | TIME. Throws UsageError.
  static Bound parse(std::string_view text);
};

}  // namespace binlog
