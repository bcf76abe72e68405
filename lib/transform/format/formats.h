#pragma once

#include <memory>

#include "transform/format/format_options.h"
#include "transform/format/message_format.h"

namespace binlog {

std::unique_ptr<MessageFormat> make_maxwell(FormatOptions& options);
std::unique_ptr<MessageFormat> make_canal(FormatOptions& options);
std::unique_ptr<MessageFormat> make_debezium(FormatOptions& options);
std::unique_ptr<MessageFormat> make_rong360(FormatOptions& options);
std::unique_ptr<MessageFormat> make_nifi(FormatOptions& options);
std::unique_ptr<MessageFormat> make_transfer(FormatOptions& options);

}  // namespace binlog
