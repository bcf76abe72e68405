#pragma once

#include <string>
#include <vector>

#include "sink/keyed_destination.h"

namespace binlog {

// What all sinks let a user choose. See binlog-sinks(7).
struct SinkOptions {
  std::vector<std::string> files;
  std::string dead_letter_path;
  uint64_t batch_size = 512 << 10;  // In bytes of input.
  Duration retry_for = std::chrono::seconds{30};
  Duration timeout = std::chrono::seconds{30};  // For the destination's use: of one request.
  // The destination prints what it would send; the loop passes no mark on.
  bool dry_run = false;

  // Tells apart what several sinks keep for themselves in one destination: positions and notes.
  std::string name = "default";
  bool reapply = false;  // A stored position is not heeded.

  bool sweep = false;
  bool verify = false;
  bool repair = false;

  // Whether nothing is written, so that no mark may pass.
  bool is_rehearsal() const { return dry_run || (verify && !repair); }
};

// The delivery loop: reads the stream, hands it to `destination` in batches, retries, and echoes
// each mark once all before it is confirmed. Throws Error, after delivering what came before the
// fault unless the destination is transactional.
void deliver(Destination& destination, const SinkOptions& options);

// The same, with --sweep, --verify and --repair. Throws Error if --verify finds a difference.
void deliver_keyed(KeyedDestination& destination, const SinkOptions& options);

}  // namespace binlog
