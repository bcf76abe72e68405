#include "source/inspect/relay_feed.h"

#include "source/file_feed.h"
#include "source/server_feed.h"

namespace binlog {

std::unique_ptr<Feed> open_bounded_feed(const TailOptions& options, const ResumeState& resume) {
  const auto idle = [] { return kForever; };
  if (!options.files.empty())
    return std::make_unique<FileFeed>(options, resume.position, resume.state, idle);
  return std::make_unique<ServerFeed>(options, resume.position, resume.state, idle, [] {});
}

void RelayFeed::pass(const Transaction& transaction) {
  inner_->pass(transaction);
  position_ = inner_->position();
}

void RelayFeed::add_changes(StatePatch& patch) {
  if (inner_) inner_->add_changes(patch);
}

}  // namespace binlog
