#!/usr/bin/env bats
# The SQL in tests/cases, and random values: each stream, replayed, must equal SELECT.

load ../helpers/common
load ../helpers/mysql

run_cases() {
  require_mysql "$1"
  python3 -B "$BINLOG_ROOT/tests/helpers/run_cases.py" "$@"
}

@test "cases on MariaDB" { run_cases mariadb; }
@test "cases on MySQL 5.7" { run_cases mysql57; }
@test "cases on MySQL 8.0" { run_cases mysql80; }
@test "cases on MySQL 8.4" { run_cases mysql84; }
@test "cases on MariaDB, with column names in the log" { run_cases mariadb --full-metadata; }
@test "cases on MySQL 9, with column names in the log" { run_cases mysql96 --full-metadata; }
