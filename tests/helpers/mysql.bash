# Real MySQL and MariaDB servers. Load after common.bash.
# The current server is named by MYSQL_DIR, MYSQL_PORT, MYSQL_FLAVOUR and BINLOG_SOURCE.

mysql_server=$BINLOG_ROOT/tests/helpers/mysql-server

# require_mysql FLAVOUR: installs it, or skips the test.
require_mysql() {
  local status=0
  "$mysql_server" install "$1" || status=$?
  ((status != 77)) || skip "$1 cannot be installed without micromamba"
}

# start_mysql FLAVOUR [OPTION...]: an empty server with row logging and GTIDs, made current.
start_mysql() {
  local flavour=$1 dir
  shift
  require_mysql "$flavour"
  dir=$(scratch_folder "$flavour")
  "$mysql_server" create "$flavour" "$dir"
  echo "$flavour $(free_port)" >"$dir/identity"
  use_mysql "$dir"
  launch_mysql "$@"
}

# use_mysql DIR: makes another server current.
use_mysql() {
  export MYSQL_DIR=$1 MYSQL_FLAVOUR MYSQL_PORT
  read -r MYSQL_FLAVOUR MYSQL_PORT <"$1/identity"
  export BINLOG_SOURCE=mysql://root@127.0.0.1:$MYSQL_PORT
}

# launch_mysql [OPTION...]: starts the current server again on its data and port.
launch_mysql() {
  spawn "$mysql_server" run "$MYSQL_FLAVOUR" "$MYSQL_DIR" "$MYSQL_PORT" "$@" \
    </dev/null >"$MYSQL_DIR/output" 2>&1
  echo "$SPAWNED" >"$MYSQL_DIR/process"
  wait_until sql 'SELECT 1' || fail "$(tail "$MYSQL_DIR/output" "$MYSQL_DIR/error.log")"
}

# stop_mysql [SIGNAL]
stop_mysql() {
  local pid
  pid=$(<"$MYSQL_DIR/process")
  kill "-${1:-TERM}" "$pid"
  wait_until is_gone "$pid"
}

# sql [STATEMENTS]: runs them, or stdin, and prints tab-separated rows.
sql() {
  mariadb --no-defaults -h127.0.0.1 "-P$MYSQL_PORT" -uroot --skip-ssl --comments \
    --default-character-set=utf8mb4 --max-allowed-packet=1G -NB ${1:+-e "$1"}
}

# The end of the log, as FILE:OFFSET.
log_position() { sql 'SHOW BINARY LOGS' | awk 'END { print $1 ":" $2 }'; }

# The path of the file being written.
log_file() { echo "$MYSQL_DIR/data/$(log_position | cut -d: -f1)"; }
