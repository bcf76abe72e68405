#include "transform/watched_file.h"

#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <utility>

namespace binlog {
namespace {

std::atomic<unsigned> hangup_count{0};

}  // namespace

WatchedFile::WatchedFile(std::string path)
    : path_{std::move(path)}, known_{stamp()}, known_hangups_{hangup_count} {
  struct sigaction action {};
  action.sa_handler = [](int) { ++hangup_count; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGHUP, &action, nullptr);
}

// All that is not a regular file looks the same: a pipe, as from <(...), can be read only once.
WatchedFile::Stamp WatchedFile::stamp() const {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {static_cast<int64_t>(status.st_ino),
          status.st_size,
          status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec,
          status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

bool WatchedFile::has_changed() {
  const unsigned hangups = hangup_count;
  const bool was_asked = std::exchange(known_hangups_, hangups) != hangups;
  Clock::time_point looked_at = Clock::now();
  Stamp current = stamp();
  const bool differs = current != known_;
  while (current != known_) {
    known_ = current;
    if (!pause_for(kSettleTime)) return false;
    looked_at = Clock::now();
    current = stamp();
  }
  known_at_ = looked_at;
  return differs || was_asked;
}

bool WatchedFile::poll() {
  const bool is_due = hangup_count != known_hangups_ || Clock::now() - known_at_ >= kInterval;
  return is_due && has_changed();
}

}  // namespace binlog
