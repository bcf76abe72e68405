#pragma once

#include <string>
#include <vector>

#include "transform/rules/rule.h"
#include "transform/yaml.h"

namespace binlog {

// The `rule:` list of a file that is loaded already. Throws Error with file and line.
std::vector<Rule> read_rules(const Yaml& file, Rule::Target target);

// The items of a YAML list, or of the comma-separated text that stands for one in app.yml.
std::vector<std::string> comma_list(const Yaml& value);
// The index of the value among `names`, in any letter case; 0 if it is not set.
size_t choice_among(const Yaml& value, const std::vector<std::string>& names);
// `data_dir`, or its default.
std::string data_folder(const Yaml& file);

}  // namespace binlog
