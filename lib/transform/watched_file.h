#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/wait.h"

namespace binlog {

// Tells when a file is to be read again: it has changed, or the process has had a SIGHUP.
// Make it before the first reading. It follows symbolic links, and a file that is replaced.
class WatchedFile {
 public:
  // How often to ask while idle.
  static constexpr Duration kInterval{100};
  // A version counts once it has stood this long, so that half a write is not taken for a file.
  static constexpr Duration kSettleTime{300};

  explicit WatchedFile(std::string path);

  const std::string& path() const { return path_; }

  // True once for each change, after blocking until the file has settled.
  bool has_changed();
  // The same, but it looks at the file only once in kInterval.
  bool poll();

 private:
  using Stamp = std::array<int64_t, 6>;
  Stamp stamp() const;

  std::string path_;
  Stamp known_;
  Clock::time_point known_at_ = Clock::now();
  unsigned known_hangups_;
};

}  // namespace binlog
