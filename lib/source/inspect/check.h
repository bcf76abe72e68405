#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "source/tail_options.h"
#include "stream/line_writer.h"

namespace binlog {

struct Finding {
  enum class Level : uint8_t { kOk, kWarning, kFailure };

  std::string check;
  Level level = Level::kOk;
  std::string message;
  std::string fix;  // SQL; what no statement can do is a comment.
};

// Whether the server, the account and the followed tables are fit to be read. Changes nothing.
std::vector<Finding> check_server(const TailOptions& options);

void write_findings(const std::vector<Finding>& findings, bool as_json, LineWriter& out);

}  // namespace binlog
