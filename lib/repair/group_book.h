#pragma once

#include <map>
#include <set>

#include "repair/group.h"
#include "schema/state.h"
#include "stream/line_writer.h"

namespace binlog {

// All the groups, the rules for their outcome, and the reports of it.
class GroupBook {
 public:
  struct Entry {
    std::string uuid;
    Group group;
    Clock::time_point noticed;  // By this process, so that no two clocks are ever compared.
    size_t counted_size = 0;
  };
  // In the order in which they were noticed.
  using Entries = std::map<uint64_t, Entry>;

  // Throws Error on a stored group that it cannot read.
  GroupBook(const State& stored, LineWriter& reports);

  void add_part(const std::string& uuid, const std::vector<std::string>& shards, Part part);
  void fail(const std::string& uuid, const std::string& reason);
  // The marker row of this shard is gone, with or without the part's other changes.
  void close_part(const std::string& uuid, const std::string& shard, bool was_reversed);
  // Says once that a part of a failed group is still in place.
  void report_stuck(const std::string& uuid, const Part& part, const std::string& reason);
  // Of groups that have failed and need no more work.
  void forget_failures_before(UnixMicros time);

  const Group* find(const std::string& uuid) const;
  const Entries& undecided() const { return undecided_; }
  // Those that have failed, and have open parts.
  const Entries& failing() const { return failing_; }
  size_t undecided_size() const { return undecided_size_; }

  // Adds what has changed since the last call.
  void add_changes(StatePatch& patch);

 private:
  struct Place {
    Entries* shelf;
    uint64_t number;
  };

  Entry& open(const std::string& uuid);
  // After any change: confirms the group, forgets it, or moves it to its shelf.
  void settle(const std::string& uuid);
  void report(std::string_view op, const std::string& uuid,
              const std::map<std::string, std::string>& members);

  LineWriter& reports_;
  Entries undecided_;
  Entries failing_;
  Entries remembered_;
  std::map<std::string, Place> places_;
  uint64_t next_number_ = 0;
  size_t undecided_size_ = 0;
  std::set<std::string> changed_;
  std::set<std::string> stored_;
  std::set<std::pair<std::string, std::string>> reported_stuck_;
};

}  // namespace binlog
