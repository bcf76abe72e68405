#pragma once

#include <memory>

#include "source/feed.h"
#include "source/tail_options.h"
#include "stream/mark.h"

namespace binlog {

// The feed of the files or the server that `options` name, for a run that has an end.
// The options must outlive it.
std::unique_ptr<Feed> open_bounded_feed(const TailOptions& options, const ResumeState& resume = {});

// Hands on the transactions of another feed; a subclass decides which.
class RelayFeed : public Feed {
 public:
  void pass(const Transaction& transaction) override;
  void recover(const TransientError& failure) override { inner_->recover(failure); }
  bool is_before_start() const override { return inner_ && inner_->is_before_start(); }
  Server* server() override { return inner_->server(); }
  void add_changes(StatePatch& patch) override;
  uint32_t file_created() const override { return inner_ ? inner_->file_created() : 0; }

 protected:
  std::unique_ptr<Feed> inner_;
};

}  // namespace binlog
