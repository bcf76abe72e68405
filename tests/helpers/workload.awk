# See workload in sink.bash.
function pet(id) { return sprintf("{\"id\":%d,\"name\":\"n%d\",\"score\":%d}", id, changed[id], id) }

function change(op, id, members) {
  printf "{\"op\":\"%s\",\"db\":\"shop\",\"table\":\"pets\",", op
  printf "\"pos\":\"binlog.000001:%d\",\"seq\":%d,", int(i / 100) * 1000 + 4, i % 100
  printf "\"key\":{\"id\":%d},%s}\n", id, members
}

BEGIN {
  srand(1)
  for (i = 0; i < count; i++) {
    id = int(rand() * 300)
    if (!(id in changed)) {
      changed[id] = i
      change("insert", id, "\"after\":" pet(id))
    } else {
      members = "\"before\":" pet(id)
      delete changed[id]
      to = int(rand() * 300)
      if (to in changed) to = id
      if (rand() < 0.3) {
        change("delete", id, members)
      } else {
        changed[to] = i
        if (to != id) members = "\"old_key\":{\"id\":" id "}," members
        change("update", to, members ",\"after\":" pet(to))
      }
    }
    if (i % 100 < 99) continue
    n = (i + 1) / 100
    printf "{\"op\":\"mark\",\"run\":\"r\",\"n\":%d,\"server\":\"s\",", n
    printf "\"pos\":\"binlog.000001:%d\"%s}\n", n * 1000 + 4, i + 1 == count ? ",\"end\":true" : ""
  }
  for (id in changed) print changed[id], pet(id) >"rows.unsorted"
}
