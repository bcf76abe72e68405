#pragma once

#include <map>
#include <set>
#include <string>

#include "source/feed.h"
#include "source/transaction_reader.h"

namespace binlog {

// The XA transactions that are prepared and not yet decided. Small ones travel in the checkpoint;
// any other that a restart has lost is looked for in the server's earlier logs.
class PreparedXa {
 public:
  struct Rows {
    LogFormat format;
    HeldEvents events;
    std::string fault;
  };

  // Takes its entries out of `state`.
  PreparedXa(State& state, TransactionReader::Holds holds);

  // Takes the transaction's events.
  void hold(Transaction& prepared);
  // The rows that an XA COMMIT commits. Throws Error if they are nowhere to be found.
  const Rows& rows_of(const Transaction& commit, Feed& feed);
  void forget(const std::string& name);

  void add_changes(StatePatch& patch);

 private:
  bool look_back(const Transaction& commit, Server& server);

  TransactionReader::Holds holds_;
  std::map<std::string, Rows> held_;
  std::set<std::string> stored_;   // In the checkpoint.
  std::set<std::string> changed_;  // Since the last mark.
};

}  // namespace binlog
