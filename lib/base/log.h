#pragma once

#include <string>
#include <string_view>

namespace binlog {

// Diagnostics: one write to stderr each, after the command's name.
void set_program_name(std::string name);
const std::string& program_name();

void log_notice(std::string_view message, std::string_view hint = {});
void log_warning(std::string_view message, std::string_view hint = {});

// Says nothing if this process has given the same message before.
void log_warning_once(const std::string& message, std::string_view hint = {});

}  // namespace binlog
