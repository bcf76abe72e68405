"""What the benchmarks log, each workload in a binlog file of its own."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from servers import Server

HERE = Path(__file__).parent


@dataclass
class Workload:
    name: str
    db: str
    table: str
    rows: int  # Changes.
    where: str  # For binlog-filter.
    jq_where: str
    run: Callable[[Server], object]
    prepare: Callable[[Server], object] = lambda _: None


def sysbench(server: Server, test: str, *arguments: str) -> list[str]:
    login = ["--mysql-host=127.0.0.1", f"--mysql-port={server.port}", "--mysql-user=root"]
    return ["sysbench", test, *login, "--table-size=100000", "--rand-seed=1", *arguments]


def prepare_oltp(server: Server) -> None:
    server.sql("CREATE DATABASE sbtest")
    subprocess.run(sysbench(server, "oltp_write_only", "prepare"), check=True, capture_output=True)


def run_oltp(server: Server) -> None:
    command = sysbench(server, "oltp_write_only", "--events=50000", "--time=0", "run")
    subprocess.run(command, check=True, capture_output=True)


def script(name: str) -> Callable[[Server], object]:
    return lambda server: server.sql((HERE / name).read_bytes())


def prepare_huge(server: Server) -> None:
    server.sql(
        """CREATE DATABASE huge; USE huge;
        CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(40)) ENGINE = BLACKHOLE;
        CREATE TABLE n AS
          WITH RECURSIVE n (i) AS (SELECT 0 UNION SELECT i + 1 FROM n WHERE i < 999)
          SELECT i FROM n;"""
    )


def run_huge(server: Server) -> None:
    server.sql(
        """INSERT huge.t SELECT c.i * 1000000 + b.i * 1000 + a.i, MD5(a.i)
        FROM huge.n a, huge.n b, huge.n c WHERE c.i < 5"""
    )


WORKLOADS = [
    Workload(
        "t_user", "eseap", "t_user", 527_206, "DEPT_ID > 1250", ".DEPT_ID > 1250",
        script("t_user.sql"),
    ),
    Workload("oltp", "sbtest", "sbtest1", 200_000, "k > 0", ".k > 0", run_oltp, prepare_oltp),
    Workload("wide", "wide", "article", 20_000, "id > 10000", ".id > 10000", script("wide.sql")),
    Workload("huge", "huge", "t", 5_000_000, "id > 0", ".id > 0", run_huge, prepare_huge),
]  # fmt: skip
