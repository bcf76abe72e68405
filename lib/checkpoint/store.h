#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "checkpoint/checkpoint.h"

namespace binlog {

// The checkpoint is not at the revision that a commit expected.
class ConflictError : public TransientError {
 public:
  ConflictError(const std::string& store, uint64_t expected, uint64_t found);
};

// The right to run a store's pipeline, until destruction.
class Lease {
 public:
  virtual ~Lease() = default;

  // The holder asks several times a second, and kills its pipeline at the first false. A lease
  // that can expire says false early enough for that.
  virtual bool is_held() = 0;
  // Every process of the pipeline inherits these, and so keeps the lease from passing on.
  virtual std::vector<int> descriptors() const = 0;
};

// The presence of a `commit` at the end of a plain pipeline. While it lasts, no source after its
// own can lead: the pipeline is still draining.
class Attendance {
 public:
  virtual ~Attendance() = default;

  // Its source has shown itself, by a first mark.
  virtual void confirm() = 0;
  // Explains an empty input. Each refusal of a source is reported once.
  virtual bool was_source_refused() = 0;
};

// Where a checkpoint lives. Every call throws Error if the checkpoint is damaged, and
// TransientError if the store cannot be reached. tests/unit/checkpoint/store_test.cpp holds the
// contract that each kind of store must meet.
class CheckpointStore {
 public:
  enum class Role : uint8_t { kSupervisor, kSource };

  virtual ~CheckpointStore() = default;

  // The same however the user spelled it, and without a password.
  virtual const std::string& name() const = 0;

  // Cheap, whatever the size of the state: a leader polls it.
  virtual uint64_t revision() = 0;
  virtual Checkpoint load() = 0;
  // Atomic and durable; its cost follows the size of the change. It needs no lease. Returns the
  // new revision, or throws ConflictError unless the checkpoint is at `expected`.
  virtual uint64_t commit(uint64_t expected, const CheckpointChange& change) = 0;

  // Null while another leads or drains.
  virtual std::unique_ptr<Lease> try_lead(Role role) = 0;
  // Who leads now, in words.
  virtual std::optional<std::string> leader() = 0;
  virtual std::unique_ptr<Attendance> attend() = 0;
};

// Creates nothing. Throws UsageError.
std::unique_ptr<CheckpointStore> open_store(const std::string& location);

// Throws TransientError if another leads or drains.
std::unique_ptr<Lease> lead_or_refuse(CheckpointStore& store, CheckpointStore::Role role);

}  // namespace binlog
