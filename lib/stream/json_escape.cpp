#include "stream/json_escape.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

namespace binlog::json_escape {
namespace {

// For each byte, the letter after the backslash, or 0 if it stands for itself.
constexpr auto kLetterOfByte = [] {
  std::array<char, 256> letters{};
  std::fill_n(letters.begin(), ' ', 'u');
  constexpr std::string_view kPairs = "\"\"\\\\\nn\rr\tt\bb\ff";
  for (size_t i = 0; i < kPairs.size(); i += 2) letters[kPairs[i]] = kPairs[i + 1];
  return letters;
}();

// Escapes a stretch of text in steps as wide as the processor allows, then ever narrower.
struct Escaper {
  char* at;
  const char* next;
  const char* end;
  bool is_ascii = true;

  void take_byte() {
    const auto byte = static_cast<uint8_t>(*next++);
    const char letter = kLetterOfByte[byte];
    if (letter == 0) {
      is_ascii &= byte < 0x80;
      *at++ = static_cast<char>(byte);
      return;
    }
    *at++ = '\\';
    *at++ = letter;
    if (letter != 'u') return;
    const char digits[] = {'0', '0', byte < 16 ? '0' : '1', "0123456789abcdef"[byte & 15]};
    at = std::copy_n(digits, 4, at);
  }

  // Moves past the `plain` bytes of a block that was copied whole, and escapes the next.
  void pass(size_t plain, size_t block_size) {
    at += plain;
    next += plain;
    if (plain < block_size) take_byte();
  }
};

#ifdef __x86_64__
[[gnu::target("avx2")]] Escaper take_wide_blocks(Escaper text) {
  constexpr std::ptrdiff_t kSize = sizeof(__m256i);
  __m256i seen = _mm256_setzero_si256();
  while (text.end - text.next >= kSize) {
    const __m256i block = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text.next));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(text.at), block);
    seen |= block;
    const __m256i controls =
        _mm256_cmpeq_epi8(_mm256_min_epu8(block, _mm256_set1_epi8(' ' - 1)), block);
    const auto forbidden = static_cast<uint32_t>(
        _mm256_movemask_epi8(controls | _mm256_cmpeq_epi8(block, _mm256_set1_epi8('"')) |
                             _mm256_cmpeq_epi8(block, _mm256_set1_epi8('\\'))));
    if (forbidden == 0) [[likely]] {
      text.pass(kSize, kSize);
    } else {
      text.pass(std::countr_zero(forbidden), kSize);
    }
  }
  text.is_ascii &= _mm256_movemask_epi8(seen) == 0;
  return text;
}
#endif

Escaper take_all(Escaper text) {
  constexpr std::ptrdiff_t kSize = sizeof(Block);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) text = take_wide_blocks(text);
#endif
  while (text.end - text.next >= kSize) {
    const auto block = copy_unit<Block>(text.at, text.next, 0);
    text.is_ascii &= !has_high_bit(block);
    const auto forbidden = reinterpret_cast<Words>(forbidden_in(block));
    const int plain_bits =
        forbidden[0] != 0 ? std::countr_zero(forbidden[0]) : 64 + std::countr_zero(forbidden[1]);
    text.pass(plain_bits / 8, kSize);
  }
  while (text.next < text.end) text.take_byte();
  return text;
}

}  // namespace

Repertoire append_any(Buffer& out, std::string_view text) {
  // A byte can become six, so room is claimed for a stretch at a time.
  constexpr size_t kStretch = 4096;
  bool is_ascii = true;
  out.append('"');
  for (size_t done = 0; done < text.size(); done += kStretch) {
    const std::string_view stretch = text.substr(done, kStretch);
    const Escaper escaped =
        take_all({out.room(6 * stretch.size()), stretch.data(), stretch.data() + stretch.size()});
    out.commit(escaped.at);
    is_ascii &= escaped.is_ascii;
  }
  out.append('"');
  return is_ascii ? Repertoire::kAscii : Repertoire::kBeyondAscii;
}

}  // namespace binlog::json_escape
