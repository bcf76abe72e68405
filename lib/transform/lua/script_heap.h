#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace binlog {

// A Lua state's memory, within a limit. Each row leaves some dozen small objects, which the
// collector frees in bursts too large for malloc's own cache; so small blocks are kept for reuse.
class ScriptHeap {
 public:
  ScriptHeap() = default;
  ScriptHeap(const ScriptHeap&) = delete;
  ScriptHeap& operator=(const ScriptHeap&) = delete;
  ~ScriptHeap();

  void set_limit(uint64_t bytes) { limit_ = bytes; }

  // A lua_Alloc.
  static void* reallocate(void* heap, void* block, size_t old_size, size_t new_size);

 private:
  static constexpr size_t kStep = 16;
  static constexpr size_t kLargestKept = 512;
  static constexpr size_t kKeptLimit = 1 << 20;

  struct FreeBlock {
    FreeBlock* next;
  };

  static size_t class_of(size_t size) { return (size + kStep - 1) / kStep; }
  void* take(size_t size);
  void give_back(void* block, size_t size);

  uint64_t limit_ = UINT64_MAX;
  uint64_t used_ = 0;
  size_t kept_ = 0;
  std::array<FreeBlock*, kLargestKept / kStep + 1> free_lists_{};
};

}  // namespace binlog
