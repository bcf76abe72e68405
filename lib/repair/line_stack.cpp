#include "repair/line_stack.h"

#include <cstring>

namespace binlog {
namespace {

constexpr size_t kStackBlock = 1 << 20;
constexpr std::string_view kStackName = "a temporary file in TMPDIR";

}  // namespace

Buffer& LineStack::top() {
  if (top_.size() >= kStackBlock) {
    if (!file_) file_ = open_temporary_file();
    write_all(file_.get(), top_.view(), kStackName);
    block_ends_.push_back(block_ends_.back() + top_.size());
    top_.clear();
  }
  return top_;
}

std::string_view LineStack::pop() {
  if (top_.empty()) {
    if (block_ends_.size() == 1) return {};
    const uint64_t end = block_ends_.back();
    block_ends_.pop_back();
    const size_t size = end - block_ends_.back();
    char* at = top_.room(size);
    read_exactly_at(file_.get(), at, size, block_ends_.back(), kStackName);
    top_.commit(at + size);
  }
  const std::string_view all = top_.view();
  const auto* earlier = static_cast<const char*>(memrchr(all.data(), '\n', all.size() - 1));
  const size_t start = earlier == nullptr ? 0 : earlier + 1 - all.data();
  top_.truncate(start);
  return all.substr(start);
}

}  // namespace binlog
