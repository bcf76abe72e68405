"""Measures the commands beside their peers and limits, on a throwaway MySQL 8.4 and Redis."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from contests import CONTESTS, Logged
from latency import compare_latency
from measure import contest
from peers import Redis, debezium_from_now, running_redis
from servers import BIN, running_server
from workloads import WORKLOADS, Workload


def run_workload(
    workload: Workload, names: list[str], redis: Redis, options: argparse.Namespace
) -> None:
    with (
        running_server("mysql84", ["--innodb-buffer-pool-size=1G"]) as server,
        tempfile.TemporaryDirectory(prefix="binlog-") as scratch,
    ):
        workload.prepare(server)
        server.sql("FLUSH LOGS")
        wants_debezium = options.debezium and "server" in names
        debezium = debezium_from_now(server, workload, Path(scratch)) if wants_debezium else None
        start = server.position()
        workload.run(server)
        logged = Logged(workload, server, redis, Path(scratch), start, server.position(), debezium)
        server.sql("FLUSH LOGS")
        dump = f"{logged.client('mysqldump')} --no-data -B {workload.db} >{logged.schema}"
        subprocess.run(dump, shell=True, check=True, capture_output=True)
        for name in names:
            contest(f"{name}, {workload.name}", CONTESTS[name][0](logged), options.rounds)
        redis.empty()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=[*CONTESTS, "latency"])
    parser.add_argument("--workload", action="append", choices=[one.name for one in WORKLOADS])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--debezium", action="store_true", help="needs Java 17 and Maven")
    options = parser.parse_args()
    os.environ["PATH"] = f"{BIN}:{os.environ['PATH']}"
    chosen = options.only or [*CONTESTS, "latency"]

    with running_redis() as redis:
        for workload in WORKLOADS:
            names = [name for name in chosen if workload.name in CONTESTS.get(name, (0, ()))[1]]
            if names and workload.name in (options.workload or [workload.name]):
                run_workload(workload, names, redis, options)
        if "latency" in chosen:
            with tempfile.TemporaryDirectory(prefix="binlog-") as scratch:
                compare_latency(redis, Path(scratch))


if __name__ == "__main__":
    main()
