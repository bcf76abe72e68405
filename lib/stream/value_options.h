#pragma once

namespace binlog {

// Choices in how column values are written.
struct ValueOptions {
  // BIGINT, and BIT above 53 bits, in quotes: for readers whose numbers are doubles.
  bool bigint_as_string = false;
};

}  // namespace binlog
