"""The programs that stand beside ours: Redis, and Debezium's embedded engine."""

from __future__ import annotations

import contextlib
import functools
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import Side, numbers_after
from servers import ROOT, Server, free_port
from workloads import HERE, Workload


@dataclass
class Redis:
    port: int

    @property
    def cli(self) -> str:
        return f"redis-cli -h 127.0.0.1 -p {self.port}"

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def ask(self, command: str) -> str:
        return subprocess.getoutput(f"{self.cli} {command}")

    def empty(self) -> None:
        self.ask("FLUSHALL")

    def digest(self, _: Path) -> str:
        return self.ask("DEBUG DIGEST")


@contextlib.contextmanager
def running_redis() -> Iterator[Redis]:
    redis = Redis(free_port())
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(redis.port), "--save", ""]
    command += ["--enable-debug-command", "yes"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir()) as process:
        try:
            while redis.ask("PING") != "PONG" and process.poll() is None:
                time.sleep(0.05)
            yield redis
        finally:
            process.kill()


@functools.cache
def debezium_command() -> str:
    built = ROOT / "build/bench-peers"
    built.mkdir(exist_ok=True)
    maven = ["mvn", "-q", "-B", "-f", str(HERE / "peers/pom.xml"), "dependency:build-classpath"]
    subprocess.run([*maven, f"-Dmdep.outputFile={built}/classpath"], check=True)
    classes = f"{built}:{(built / 'classpath').read_text()}"
    source = str(HERE / "peers/DebeziumToStdout.java")
    subprocess.run(["javac", "-cp", classes, "-d", str(built), source], check=True)
    return f"java -XX:+UseParallelGC -cp {classes} DebeziumToStdout"


def debezium_from_now(server: Server, workload: Workload, folder: Path) -> Side:
    """Each run of the result starts at the server's present position."""
    stored, used = folder / "debezium-stored", folder / "debezium"
    stored.mkdir()
    command = f"{debezium_command()} {server.port} {workload.db}"
    subprocess.run(f"{command} {stored} 0", shell=True, check=True, capture_output=True)

    def reset() -> None:
        shutil.copytree(stored, used, dirs_exist_ok=True)

    first_id = numbers_after(rb'(?i)\{"before":(?:null,"after":)?\{"id":(\d+)')
    return Side("Debezium, embedded and warm", f"{command} {used} {workload.rows}", first_id, reset)
