#pragma once

#include "transform/yaml.h"

namespace binlog {

struct Yaml::Content {
  enum class Kind : uint8_t { kPlain, kQuoted, kList, kMap };
  struct Child {
    std::string key;  // Empty in a list.
    int line;
    std::shared_ptr<const Content> node;  // Null for YAML's null.
  };

  Kind kind;
  std::string text;
  std::vector<Child> children;
  size_t weight = 1;  // The values in it, with aliases expanded.
};

// The document in `text`. Throws Error with file and line.
Yaml::Content::Child read_yaml_tree(std::string_view text, const std::string& file_name);

}  // namespace binlog
