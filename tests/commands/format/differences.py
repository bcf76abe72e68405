"""Prints how the messages on stdin differ from those that another program wrote to a file."""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

# When a message was built, and counters that say nothing of the change.
IGNORED = {"es", "ts", "ts_ms", "ts_us", "ts_ns", "id", "gtid", "version", "pos", "row", "thread"}
# Objects whose members are columns.
COLUMNS = {"data", "old", "before", "after", "key", "headers", "sqlType"}


def leaves(value: Any, path: str, is_row: bool = False) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict):
        yield path, json.dumps(value, ensure_ascii=False)
        return
    for name, inner in value.items():
        if is_row or name not in IGNORED:
            yield from leaves(inner, f"{path}.{name}", is_row or name in COLUMNS)


def messages(lines: Iterable[str]) -> Iterator[dict[str, str]]:
    for line in lines:
        message = json.loads(line, parse_float=lambda digits: f"number {digits}")
        # Canal's types depend on the server's version and on a message's other rows.
        message.pop("mysqlType", None)
        if not isinstance(message.get("data"), list):
            yield dict(leaves(message, ""))
            continue
        for row in message["data"]:
            yield dict(leaves(message | {"data": row}, ""))


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        pairs = list(zip(messages(file), messages(sys.stdin), strict=True))
    for number, (theirs, ours) in enumerate(pairs, 1):
        for path in theirs | ours:
            if theirs.get(path) != ours.get(path):
                print(f"{number}{path}: theirs {theirs.get(path)}, ours {ours.get(path)}")
    print(f"{len(pairs)} messages")


if __name__ == "__main__":
    main()
