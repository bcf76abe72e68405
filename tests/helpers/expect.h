#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "base/encoding.h"
#include "base/error.h"
#include "base/file.h"

namespace binlog {

// What `action` throws, as "cause; hint", or "" if it does not throw.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string{error.what()} + "; " + error.hint();
  }
  return "";
}

// A folder that goes with its object.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string path(const std::string& name) const { return path_ + "/" + name; }
  std::string write(const std::string& name, std::string_view content) const {
    replace_file(path(name), content);
    return path(name);
  }

 private:
  std::string path_ = testing::TempDir() + "binlog-" + random_hex(8);
};

}  // namespace binlog

#define EXPECT_ERROR(statement, part) \
  EXPECT_THAT(::binlog::error_of([&] { (void)(statement); }), ::testing::HasSubstr(part))
