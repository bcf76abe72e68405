#pragma once

#include <optional>
#include <string>

#include "sink/progress.h"
#include "sink/sql/state.h"

namespace binlog {

// This sink's row of the table binlog_position. A process takes the row over by writing its own
// token there, and from then on no earlier process of that name can commit.
class StoredPosition {
 public:
  StoredPosition(SqlTarget& target, const std::string& database);

  const std::string& token() const { return token_; }
  bool is_loaded() const { return is_loaded_; }
  void forget_connection() { is_loaded_ = false; }
  // Waits for a commit that is still under way. Throws SetupError if the row is another source's.
  void load(const Progress& stream);

  bool covers(const Progress& stream) const { return stored_ && stored_->covers(stream); }
  // In the open transaction. Throws SetupError if another process has taken the row over.
  void store(const Progress& stream);

 private:
  [[noreturn]] void fail_as_replaced() const;
  void check_source(const std::string& stored, const Progress& stream) const;

  SqlTarget& target_;
  OwnTable table_;
  const std::string& name_;
  std::string token_;
  bool is_loaded_ = false;
  std::optional<std::string> first_text_;  // What the row held when it was taken over.
  std::optional<Progress> stored_;
};

// As Position::server.
std::string server_of(const Progress& progress);

}  // namespace binlog
