#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "sink/sql/target.h"

namespace binlog {

// A table that the sink keeps for itself, of strings only.
class OwnTable {
 public:
  using Row = SqlSession::Row;

  // All columns but the last `value_count` are its key.
  OwnTable(SqlTarget& target, std::string database, const std::string& table,
           std::vector<std::pair<std::string, std::string>> columns, size_t value_count);

  const TableName& name() const { return name_; }
  void create_if_missing();
  // `start` has values for the first columns, which rows must match.
  void select(SqlSession& session, const Row& start, const SqlSession::TakeRow& take) const;
  void insert(SqlSession& session, const Row& row) const;
  // Sets the columns after the key to `values`. Returns the number of rows changed.
  uint64_t update(SqlSession& session, const Row& start, const Row& values) const;
  void erase(SqlSession& session, const Row& start) const;

 private:
  std::string equalities(size_t first, size_t count, std::string_view separator) const;

  SqlTarget& target_;
  TableName name_;
  std::vector<std::pair<std::string, std::string>> columns_;  // Names and types.
  size_t key_size_;
};

// What sinks remember about the target's tables, in its table binlog_state. Until persist() is
// called it is kept in memory, as for a dry run or a stream with no positions.
class TargetState {
 public:
  struct Key {
    std::string kind;
    std::string subject;
    std::string owner;
    auto operator<=>(const Key&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  TargetState(SqlTarget& target, const std::string& database);

  // Of any sink, in a source that is also a target.
  static bool is_own_table(const SinkTable& table);
  bool is_persistent() const { return is_table_known_; }
  void persist();
  void forget_connection() { is_table_known_ = false; }

  // All of a kind, or of one subject. These three go with DDL, in its session.
  std::map<Key, std::string> find(const std::string& kind, const std::string& subject = {});
  std::optional<std::string> get(const Key& key);
  void put(const Key& key, const std::string& value);
  void erase(const Key& key);

  // Notes go with the rows, in their transaction.
  void add_note(const std::string& subject, std::string_view note);
  void read_notes(const std::string& subject, const std::function<void(std::string_view)>& take);
  void erase_notes(const std::string& subject);

 private:
  SqlTarget& target_;
  OwnTable table_;
  bool is_table_known_ = false;
  std::map<Key, std::string> memory_;
};

// The members of a value that is a JSON object with a version. Throws SetupError on any other.
inline constexpr int kSqlStateVersion = 1;
JsonValue read_state_value(const std::string& value);

}  // namespace binlog
