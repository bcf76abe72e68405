#pragma once

#include <functional>
#include <span>

#include "sink/destination.h"

namespace binlog {

// A destination that keeps each row under an identity. That gives it --sweep, --verify, --repair.
//
// An entry is one thing that a row is stored as: a key, a hash field, a document. Its name is any
// string of bytes that is the same from name_entries() and from list_entries().
// Except for name_entries(), add_check() and add_note(), these are called with no batch under
// way, and act at once. They fail as Destination's functions do.
class KeyedDestination : public Destination {
 public:
  using Take = std::function<void(std::string_view)>;
  enum class Verdict : uint8_t { kSame, kDiffers, kMissing };

  // The entries that hold the row once this insert, update or snapshot line has been applied.
  virtual void name_entries(const Change& change, const Take& take) = 0;
  // What keeps list_entries() from finding the table's entries, and only those.
  virtual std::optional<Error> obstacle_to_listing(const SinkTable& /*table*/) { return {}; }
  // An entry may be given more than once.
  virtual void list_entries(const SinkTable& table, const Take& take) = 0;
  virtual void remove_entries(const SinkTable& table, std::span<const std::string> entries) = 0;
  // For a report.
  virtual std::string describe_entry(std::string_view entry) { return std::string{entry}; }

  // Queues a comparison of a snapshot row with what is stored. run_checks() gives a verdict for
  // each, in order; connect() forgets them.
  virtual void add_check(const Change& change) = 0;
  virtual std::vector<Verdict> run_checks() = 0;

  // Notes are strings of bytes that the destination keeps for a table while it is being copied,
  // apart for each sink name, so that a sweep outlives a crash. A note joins the open batch.
  virtual void add_note(const SinkTable& table, std::string_view note) = 0;
  // In any order. has_notes() may be asked in the midst of a transactional destination's batch.
  virtual void read_notes(const SinkTable& table, const Take& take) = 0;
  virtual bool has_notes(const SinkTable& table) = 0;
  virtual void erase_notes(const SinkTable& table) = 0;
};

}  // namespace binlog
