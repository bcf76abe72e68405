#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace binlog {

inline constexpr ptrdiff_t kJsonBlock = 16;

constexpr bool is_plain_json_byte(char c) {
  return static_cast<uint8_t>(c) >= ' ' && c != '"' && c != '\\';
}

// How many of the kJsonBlock bytes at `at` come before a quote, a backslash or a control character.
inline ptrdiff_t count_plain_json_bytes(const char* at) {
#ifdef __SSE2__
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
  // With bit 1 flipped a quote is 0x20, just above the control characters.
  const __m128i flipped = _mm_xor_si128(bytes, _mm_set1_epi8(2));
  const __m128i low = _mm_cmpeq_epi8(_mm_min_epu8(flipped, _mm_set1_epi8(0x20)), flipped);
  const __m128i stops = _mm_or_si128(low, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
  return std::countr_zero(static_cast<unsigned>(_mm_movemask_epi8(stops)) | 1U << kJsonBlock);
#else
  ptrdiff_t count = 0;
  while (count < kJsonBlock && is_plain_json_byte(at[count])) ++count;
  return count;
#endif
}

}  // namespace binlog
