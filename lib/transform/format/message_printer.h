#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "transform/format/message_format.h"

namespace binlog {

// binlog-format's work: a line on stdout for each message.
struct MessagePrinter {
  enum class Style : uint8_t {
    kValue,        // Tombstones are left out.
    kKeyAndValue,  // With a tab between them.
    kEnvelope,     // An object with topic, key, headers and value.
  };

  Style style = Style::kValue;
  bool passes_marks = true;

  // Throws Error.
  void run(MessageFormat& format, const std::vector<std::string>& files) const;
};

}  // namespace binlog
