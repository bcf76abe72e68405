#include <openssl/evp.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>

#include "base/encoding.h"

namespace binlog {
namespace {

#ifdef __x86_64__
// Encodes 24 bytes at a step, by Muła and Lemire's method, and leaves the last few in `bytes`.
[[gnu::target("avx2")]] char* write_base64_blocks(char* at, std::string_view& bytes) {
  const __m256i spread =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10));
  // From a number of six bits to its character: for a-z, each digit, '+', '/' and A-Z.
  constexpr char kDigit = '0' - 52;
  const __m256i distances = _mm256_broadcastsi128_si256(
      _mm_setr_epi8('a' - 26, kDigit, kDigit, kDigit, kDigit, kDigit, kDigit, kDigit, kDigit,
                    kDigit, kDigit, '+' - 62, '/' - 63, 'A', 0, 0));
  const char* next = bytes.data();
  for (const char* const end = next + bytes.size(); end - next >= 28; next += 24, at += 32) {
    const __m256i triples =
        _mm256_shuffle_epi8(_mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(next + 12),
                                                reinterpret_cast<const __m128i*>(next)),
                            spread);
    const __m256i numbers =
        _mm256_mulhi_epu16(triples & _mm256_set1_epi32(0x0FC0FC00), _mm256_set1_epi32(0x04000040)) |
        _mm256_mullo_epi16(triples & _mm256_set1_epi32(0x003F03F0), _mm256_set1_epi32(0x01000010));
    const __m256i is_capital = _mm256_cmpgt_epi8(_mm256_set1_epi8(26), numbers);
    const __m256i kinds =
        _mm256_subs_epu8(numbers, _mm256_set1_epi8(51)) | (is_capital & _mm256_set1_epi8(13));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(at),
                        _mm256_add_epi8(numbers, _mm256_shuffle_epi8(distances, kinds)));
  }
  bytes.remove_prefix(next - bytes.data());
  return at;
}
#endif

}  // namespace

void append_base64(Buffer& out, std::string_view bytes) {
  char* at = out.room((bytes.size() + 2) / 3 * 4 + 1);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) at = write_base64_blocks(at, bytes);
#endif
  // No value is larger than max_allowed_packet, 1 GiB, so sizes fit an int.
  out.commit(at + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(at),
                                  reinterpret_cast<const unsigned char*>(bytes.data()),
                                  static_cast<int>(bytes.size())));
}

std::string to_base64(std::string_view bytes) {
  Buffer out;
  append_base64(out, bytes);
  return out.str();
}

std::optional<std::string> from_base64(std::string_view text) {
  const size_t padding = text.size() - std::min(text.find('='), text.size());
  if (text.size() % 4 != 0 || padding > 2 || (padding > 0 && text.back() != '=')) return {};
  std::string bytes(text.size() / 4 * 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  if (size != static_cast<int>(bytes.size())) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

}  // namespace binlog
