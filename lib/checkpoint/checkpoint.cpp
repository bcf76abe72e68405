#include "checkpoint/checkpoint.h"

#include <fmt/core.h>

#include "base/error.h"
#include "stream/position_json.h"

namespace binlog {
namespace {

uint64_t state_bytes(const State& state) {
  uint64_t bytes = 0;
  for (const auto& [name, value] : state) bytes += name.size() + value.size();
  return bytes;
}

}  // namespace

void CheckpointChange::apply_to(Checkpoint& checkpoint) const {
  if (position) checkpoint.position = *position;
  for (const std::string& prefix : dropped_prefixes) {
    std::erase_if(checkpoint.state,
                  [&](const auto& entry) { return entry.first.starts_with(prefix); });
  }
  apply_patch(checkpoint.state, state);
}

std::string checkpoint_json(const Checkpoint& checkpoint, const std::optional<std::string>& leader,
                            bool with_state) {
  Buffer out;
  JsonObject object{out};
  object.number("revision", checkpoint.revision);
  add_position(object, checkpoint.position);
  if (checkpoint.stored) object.text("stored", format_time(*checkpoint.stored));
  if (leader) object.text("leader", *leader);
  object.number("state_entries", checkpoint.state.size());
  object.number("state_bytes", state_bytes(checkpoint.state));
  if (with_state) {
    JsonObject entries{object.member("state")};
    for (const auto& [name, value] : checkpoint.state) entries.text(name, value);
    entries.close();
  }
  object.close_line();
  return out.str();
}

ResumeState parse_checkpoint_json(std::string_view text) {
  const Fields members = JsonValue::parse(text).fields();
  const auto revision = find_field(members, "revision").integer<uint64_t>();
  const JsonValue state = find_field(members, "state");
  if (!revision || !state.is_object()) throw Error{R"(it lacks "revision" or "state")"};
  ResumeState resume{*revision, position_in(members)};
  for (const Field& entry : state.fields()) resume.state[entry.name.text()] = entry.value.text();
  return resume;
}

std::string checkpoint_text(const Checkpoint& checkpoint, const std::optional<std::string>& leader,
                            bool with_state) {
  std::string text;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:<10}{}\n", name, value);
  };
  const Position& position = checkpoint.position;
  if (position.file) add("pos", position.file->text());
  if (position.gtids) add("gtid_set", position.gtids->text());
  add("server", position.server);
  if (position.time) add("ts", format_time(*position.time));
  if (checkpoint.stored) add("stored", format_time(*checkpoint.stored));
  add("revision", std::to_string(checkpoint.revision));
  add("leader", leader.value_or("none"));
  add("state", fmt::format("{} {}, {}", checkpoint.state.size(),
                           checkpoint.state.size() == 1 ? "entry" : "entries",
                           format_size(state_bytes(checkpoint.state))));
  if (with_state) {
    for (const auto& [name, value] : checkpoint.state) {
      text += fmt::format("  {} = {}\n", excerpt(name, 200), excerpt(value));
    }
  }
  return text;
}

}  // namespace binlog
