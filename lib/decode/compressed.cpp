#include "decode/compressed.h"

#include <libdeflate.h>

#include <memory>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "decode/event.h"

namespace binlog {

void inflate_mariadb(std::string_view packed, Buffer& out) {
  constexpr size_t kBestDeflateRatio = 1032;
  ByteCursor in{packed};
  const uint8_t header = in.u8();
  const size_t length_size = header & 0x07;
  if ((header & 0xF0) != 0x80 || length_size < 1 || length_size > 4) {
    throw Error{"the event's compression is unknown"};
  }
  const size_t size = in.big_endian(length_size);
  const std::string_view data = in.rest();
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      inflater{libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  if (!inflater) throw std::bad_alloc{};
  const auto inflate =
      (header & 0x08) != 0 ? libdeflate_deflate_decompress : libdeflate_zlib_decompress;
  if (size > Event::kSizeLimit || size > kBestDeflateRatio * data.size() ||
      inflate(inflater.get(), data.data(), data.size(), out.room(size), size, nullptr) !=
          LIBDEFLATE_SUCCESS) {
    throw Error{"the event's compressed data is damaged"};
  }
  out.commit(out.room(size) + size);
}

}  // namespace binlog
