// uses: flow/spool
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "flow/spool/spool.h"

int main(int argc, char** argv) {
  using namespace binlog;
  Command command{"binlog-spool", "Queue the stream on disk for a destination that may be down."};
  command.examples(R"(
binlog-ckpt run o.ckpt -c 'binlog-tail -h db1 | binlog-spool queue -c binlog-sink-redis'
binlog-spool queue -c binlog-sink-redis </dev/null    # deliver what is queued)");

  SpoolOptions options;
  const auto take_max_size = [&](const std::string& text) {
    options.max_size = parse_size(text);
    if (options.max_size < 1024) throw UsageError{"the size must be at least 1KiB"};
  };
  command.option("DIR", options.folder, "The queue's folder; it is created").required();
  command.option("-c,--command COMMAND", options.command, "The sink, for bash").required();
  command.option("--max-size SIZE", take_max_size, "Stop reading while the folder holds this much")
      .shows_default("no limit");
  command.option("--retry-for DURATION", options.retry_for,
                 "After the input's end, exit with 75 once the sink has failed for this long");
  return command.action([&] { spool(options); }).run(argc, argv);
}
