// The limit for any reader of a server: read_dump URL FILE OFFSET END takes the events between
// two offsets and decodes none. It prints the bytes that it got.
#include <cstdio>

#include "decode/event_frame.h"
#include "mysql/dump.h"

int main(int argc, char** argv) {
  using namespace binlog;
  if (argc != 5) return 2;
  ConnectionOptions options;
  options.set_url(argv[1]);
  Dump dump{options, {.file = {argv[2], std::stoull(argv[3])}}};
  const uint64_t end = std::stoull(argv[4]);
  const SocketWait::IdleAction idle = [] { return kForever; };
  uint64_t bytes = 0;
  for (Event event; event.end_offset < end; bytes += event.size) {
    event = read_event_header(dump.next(idle));
  }
  std::puts(std::to_string(bytes).c_str());
}
