#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace binlog {

// A value in a YAML file, or the absence of one; cheap to copy. Anchors and `<<` work. Every
// Error starts with FILE:LINE, names the key, and quotes no value, which may be a password.
//
//   const Yaml file = Yaml::load("app.yml");
//   file.allow_keys({"addr", "rule"});
//   for (const Yaml& rule : file["rule"].items()) use(rule["table"].text());
class Yaml {
 public:
  static constexpr size_t kSizeLimit = 4 << 20;
  static constexpr size_t kDepthLimit = 64;
  static constexpr size_t kValueLimit = 1'000'000;  // With aliases expanded.

  // A file as people save it. Throws Error, also on a key that a map has twice. An empty file
  // gives a value that is not is_set().
  static Yaml load(const std::string& path);
  static Yaml parse(std::string_view text, const std::string& file_name);

  // False for a key that is absent, and for one with nothing or null after it.
  bool is_set() const;
  bool is_scalar() const;
  bool is_list() const;
  bool is_map() const;
  // Whether a scalar was in quotes or a block, and so is text whatever it looks like.
  bool is_quoted() const;
  // The key that it stands under; an item has its list's.
  const std::string& key() const { return key_; }

  // These throw if the value is of another kind, or is not set and there is no `fallback`.
  std::string text() const;
  std::string text(std::string_view fallback) const;
  // true, yes, on, false, no or off, in any letter case.
  bool boolean(bool fallback) const;
  int64_t integer() const;
  int64_t integer(int64_t fallback) const;

  // These take a value that is not set for an empty one, and throw if it is of another kind.
  std::vector<Yaml> items() const;
  // Like items(), but a scalar counts as a list of one.
  std::vector<Yaml> one_or_more() const;
  // A map's values in the file's order; each knows its key().
  std::vector<Yaml> entries() const;
  Yaml operator[](std::string_view key) const;
  // Throws at the first key that is not among `known`, and suggests the nearest.
  void allow_keys(const std::vector<std::string_view>& known) const;

  // "app.yml:12". An absent key has the place of its map.
  std::string place() const;
  // Throws Error{"app.yml:12: " + cause, hint}.
  [[noreturn]] void fail(const std::string& cause, const std::string& hint = {}) const;
  // Gives `convert(text())`, and puts the place in front of any Error that it throws.
  template <typename Convert>
  auto as(Convert convert) const {
    const std::string value = text();
    try {
      return convert(value);
    } catch (const Error& error) {
      throw error.at(place());
    }
  }

  struct Content;

 private:
  Yaml(std::shared_ptr<const std::string> file, std::shared_ptr<const Content> node,
       std::string key, int line);
  [[noreturn]] void fail_to_be(std::string_view wanted) const;

  std::shared_ptr<const std::string> file_;
  std::shared_ptr<const Content> node_;  // Null if it is not set.
  std::string key_;
  int line_;
};

}  // namespace binlog
