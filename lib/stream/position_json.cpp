#include "stream/position_json.h"

#include "base/error.h"

namespace binlog {

void add_position(JsonObject& object, const Position& position) {
  if (!position.server.empty()) object.text("server", position.server);
  if (position.file) object.text("pos", position.file->text());
  if (position.gtids) object.text("gtid_set", position.gtids->text());
  if (position.time) object.text("ts", format_time(*position.time));
}

Position position_in(const Fields& members) {
  Position position{.server = find_field(members, "server").text()};
  if (const JsonValue pos = find_field(members, "pos"); pos.exists()) {
    position.file = FilePosition::parse(pos.text());
    if (!position.file) throw Error{R"("pos" is malformed)", "it has the form binlog.000042:940"};
  }
  if (const JsonValue set = find_field(members, "gtid_set"); set.exists()) {
    position.gtids = GtidSet::parse(set.text());
  }
  if (const JsonValue ts = find_field(members, "ts"); ts.exists()) {
    position.time = parse_time(ts.text());
  }
  return position;
}

}  // namespace binlog
