#include "transform/live_table_list.h"

#include "base/log.h"
#include "transform/yaml.h"

namespace binlog {
namespace {

TableFilter load_table_list(const std::string& path) {
  const Yaml file = Yaml::load(path);
  if (!file.is_set()) file.fail("the file is empty");
  const auto patterns = [](const Yaml& list) {
    std::vector<std::string> texts;
    for (const Yaml& item : list.one_or_more()) {
      texts.push_back(item.as([](const std::string& text) { return TablePattern{text}.text(); }));
    }
    return texts;
  };
  return {patterns(file["tables"]), patterns(file["exclude_tables"])};
}

}  // namespace

LiveTableList::LiveTableList(std::string path)
    : file_{std::move(path)}, tables_{load_table_list(file_.path())} {}

bool LiveTableList::reload() {
  if (!file_.poll()) return false;
  try {
    tables_ = load_table_list(file_.path());
  } catch (const Error& error) {
    log_warning(std::string{error.what()} + "; the old table list stays", error.hint());
    return false;
  }
  log_notice("reloaded " + file_.path());
  return true;
}

}  // namespace binlog
