#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "stream/json_escape.h"

// Scans of whole blocks, which must be readable even where the text ends within one.

namespace binlog {

inline constexpr ptrdiff_t kJsonBlock = sizeof(json_escape::Block);

inline json_escape::Block load_json_block(const char* at) {
  json_escape::Block bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

// A bit for each byte of a comparison's result, the first lowest.
inline uint64_t bits_of(json_escape::Block flags) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return static_cast<uint32_t>(__builtin_ia32_pmovmskb128(reinterpret_cast<Chars>(flags)));
#else
  const auto words = reinterpret_cast<json_escape::Words>(flags) & json_escape::kHighBits;
  constexpr uint64_t kGather = 0x0002'0408'1020'4081;
  return (words[0] * kGather) >> 56 | (words[1] * kGather) >> 56 << 8;
#endif
}

// How many bytes of the blocks at `at` come before a quote, a backslash or a control character.
template <int kBlocks = 1>
[[gnu::always_inline]] inline ptrdiff_t count_plain_json_bytes(const char* at) {
  const auto stops = [](const char* block) {
    return bits_of(json_escape::forbidden_in(load_json_block(block)));
  };
  const uint64_t later = kBlocks == 2 ? stops(at + kJsonBlock) | 1U << kJsonBlock : 1;
  return std::countr_zero(stops(at) | later << kJsonBlock);
}

inline ptrdiff_t count_digits(const char* at) {
  const json_escape::Block bytes = load_json_block(at);
  return std::countr_zero(~bits_of((bytes > '0' - 1) & (bytes < '9' + 1)));
}

}  // namespace binlog
