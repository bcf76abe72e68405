#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transform/filter/date_style.h"
#include "transform/filter/mask.h"
#include "transform/template.h"

namespace binlog {

enum class NameCase : uint8_t { kKeep, kCamel, kLower, kUpper };

// What is to be done with one table's lines.
struct FilterSettings {
  struct Added {
    std::string name;
    std::optional<Template> text;
    std::string json;  // The value, if there is no `text`.
  };
  struct Into {
    Template db;
    Template table;
  };

  std::vector<Op> ops;  // Empty for all.
  std::string where;
  std::vector<std::string> keep;
  std::vector<std::string> drop;
  std::vector<std::pair<std::string, std::string>> rename;
  std::vector<std::pair<std::string, Mask>> mask;
  NameCase name_case = NameCase::kKeep;
  std::vector<Added> set;
  std::optional<Into> into;
  std::vector<std::string> key;
  bool changed_only = false;
  DateStyle dates;

  bool admits(Op op) const;
  bool hides_columns() const { return !keep.empty() || !drop.empty() || !mask.empty(); }
  bool changes_columns() const {
    return hides_columns() || !rename.empty() || name_case != NameCase::kKeep || !set.empty() ||
           !key.empty() || dates.is_set();
  }
};

// A setting that is both a flag and a key of the config file.
struct FilterOption {
  enum class Form : uint8_t {
    kSwitch,
    kOne,
    kMany,   // Repeatable.
    kList,   // Repeatable, and split at commas.
    kPairs,  // Repeatable NAME=VALUE; in the file, a map.
  };

  std::string_view key;  // As in the file: "changed_only".
  std::string_view value_name;
  Form form;
  std::string_view help;
  // Throws UsageError.
  void (*apply)(FilterSettings& settings, std::string_view value);

  // "--changed-only".
  std::string flag() const;
};

std::span<const FilterOption> filter_options();

// One use of an option.
struct FilterSetting {
  const FilterOption* option;
  std::string value;
  std::string place;  // "rules.yml:7"; empty for a flag.
};

// Whether a name in --keep, --drop or --mask, where * is a wildcard, stands for that column.
bool names_column(const std::string& pattern, const std::string& column);

}  // namespace binlog
