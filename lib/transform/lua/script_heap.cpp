#include "transform/lua/script_heap.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace binlog {

ScriptHeap::~ScriptHeap() {
  for (FreeBlock* block : free_lists_) {
    while (block != nullptr) std::free(std::exchange(block, block->next));
  }
}

inline void* ScriptHeap::take(size_t size) {
  if (size > kLargestKept) return std::malloc(size);
  FreeBlock*& first = free_lists_[class_of(size)];
  if (first == nullptr) return std::malloc(class_of(size) * kStep);
  kept_ -= class_of(size) * kStep;
  return std::exchange(first, first->next);
}

inline void ScriptHeap::give_back(void* block, size_t size) {
  if (size > kLargestKept || kept_ > kKeptLimit) return std::free(block);
  FreeBlock*& first = free_lists_[class_of(size)];
  kept_ += class_of(size) * kStep;
  first = new (block) FreeBlock{first};
}

void* ScriptHeap::reallocate(void* heap, void* block, size_t old_size, size_t new_size) {
  auto& self = *static_cast<ScriptHeap*>(heap);
  // For a new block Lua passes the object's type there.
  if (block == nullptr) old_size = 0;
  const uint64_t used = self.used_ - old_size + new_size;
  if (new_size > old_size && used > self.limit_) return nullptr;

  const bool stays_large = std::min(old_size, new_size) > kLargestKept;
  void* result = nullptr;
  if (new_size > 0) {
    result = stays_large ? std::realloc(block, new_size) : self.take(new_size);
    if (result == nullptr) return nullptr;
  }
  if (block != nullptr && !stays_large) {
    if (result != nullptr) std::memcpy(result, block, std::min(old_size, new_size));
    self.give_back(block, old_size);
  }
  self.used_ = used;
  return result;
}

}  // namespace binlog
