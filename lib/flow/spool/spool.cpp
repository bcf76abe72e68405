#include "flow/spool/spool.h"

#include <csignal>

#include "base/pipeline.h"
#include "flow/spool/intake.h"

namespace binlog {

void spool(const SpoolOptions& options) {
  Pipeline::check_syntax(options.command);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then a full disk.
  exit_on_closed_output();
  SpoolFolder folder{options.folder};
  Courier courier{folder, options};
  try {
    Intake{folder, courier, options.max_size}.run();
  } catch (const Error&) {
    courier.cut_short();
    throw;
  }
  courier.finish();
  folder.tidy();
}

}  // namespace binlog
