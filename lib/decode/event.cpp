#include "decode/event.h"

#include <algorithm>
#include <array>

namespace binlog {

std::string event_type_name(EventType type) {
  // clang-format off
  static constexpr std::array kCommon{
      "", "start_v3", "query", "stop", "rotate", "intvar", "load", "slave", "create_file",
      "append_block", "exec_load", "delete_file", "new_load", "rand", "user_var",
      "format_description", "xid", "begin_load_query", "execute_load_query", "table_map",
      "write_rows_v0", "update_rows_v0", "delete_rows_v0",
      "write_rows_v1", "update_rows_v1", "delete_rows_v1",
      "incident", "heartbeat", "ignorable", "rows_query", "write_rows", "update_rows", "delete_rows",
      "gtid", "anonymous_gtid", "previous_gtids", "transaction_context", "view_change",
      "xa_prepare", "partial_update_rows", "transaction_payload", "heartbeat_v2", "tagged_gtid"};
  static constexpr std::array kMariadb{
      "annotate_rows", "binlog_checkpoint", "gtid", "gtid_list", "start_encryption",
      "compressed_query",
      "compressed_write_rows_v1", "compressed_update_rows_v1", "compressed_delete_rows_v1",
      "compressed_write_rows", "compressed_update_rows", "compressed_delete_rows"};
  // clang-format on
  const auto code = static_cast<size_t>(type);
  const size_t mariadb_index = code - static_cast<size_t>(EventType::kAnnotateRows);
  if (code > 0 && code < kCommon.size()) return kCommon[code];
  if (mariadb_index < kMariadb.size()) return kMariadb[mariadb_index];
  return "unknown_" + std::to_string(code);
}

}  // namespace binlog
