#include "checkpoint/file_store.h"

#include <filesystem>

#include "checkpoint/checkpoint_file.h"
#include "checkpoint/file_locks.h"

namespace binlog {
namespace {

class FileStore : public CheckpointStore {
 public:
  explicit FileStore(std::string path) : path_{std::move(path)} {}

  const std::string& name() const override { return path_; }
  uint64_t revision() override { return CheckpointFile{path_}.revision(); }
  Checkpoint load() override { return CheckpointFile{path_}.load(); }

  uint64_t commit(uint64_t expected, const CheckpointChange& change) override {
    const FileDescriptor only_writer = lock_for_writing(path_);
    CheckpointFile file{path_};
    if (file.revision() != expected) throw ConflictError{path_, expected, file.revision()};
    file.store(change);
    return expected + 1;
  }

  std::unique_ptr<Lease> try_lead(Role role) override { return try_lead_file(path_, role); }
  std::optional<std::string> leader() override { return leader_of_file(path_); }
  std::unique_ptr<Attendance> attend() override { return attend_file(path_); }

 private:
  std::string path_;
};

}  // namespace

std::unique_ptr<CheckpointStore> open_file_store(const std::string& path) {
  namespace fs = std::filesystem;
  if (path.empty() || path == "-") throw UsageError{"a checkpoint needs the name of a file"};
  // All the names of a file must share one lock, even a link whose target is yet to be written.
  fs::path real = fs::weakly_canonical(fs::absolute(path));
  while (fs::is_symlink(real)) {
    real = fs::weakly_canonical(real.parent_path() / fs::read_symlink(real));
  }
  if (fs::exists(real) && !fs::is_regular_file(real)) {
    throw UsageError{path + " is not a regular file", "name a file for the checkpoint"};
  }
  return std::make_unique<FileStore>(real);
}

}  // namespace binlog
