"""Replays a stream into tables in memory, and compares them with what SELECT finds.

    assert not differences(server, ["shop"], parse_stream(output))

On the way it checks that the stream agrees with itself: each row with its `schema` line and its
`key`, and each before image with the change before it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from servers import Server
from stored_values import SQL_NULL, Row, StoredTable, TableName, parse_json, read_tables, spell

Line = dict[str, Any]


def parse_stream(output: bytes) -> list[Line]:
    """Raises ValueError unless each line is JSON in UTF-8."""
    return [parse_json(line.decode()) for line in output.splitlines()]


def image(line: Line, part: str) -> Row:
    documents = line.get("json_null", [])
    return {
        name: SQL_NULL if value is None and f"{part}.{name}" not in documents else spell(value)
        for name, value in line.get(part, {}).items()
    }


def disagreements(one: Row, other: Row) -> list[str]:
    return [name for name in one if name in other and one[name] != other[name]]


@dataclass
class HeldRow:
    values: Row
    # An ALTER has come since, so it lacks the columns that were added or may have changed.
    is_altered: bool = False


@dataclass
class HeldTable:
    # By the text of their key; under "" if they have none, or if an ALTER may have changed it.
    by_key: dict[str, list[HeldRow]] = field(default_factory=lambda: defaultdict(list))
    generated: set[str] = field(default_factory=set)

    def rows(self) -> list[HeldRow]:
        return [row for rows in self.by_key.values() for row in rows]

    def take(self, key: str, before: Row) -> HeldRow | None:
        """Removes the row that is most like `before`."""
        rows = self.by_key[key] or self.by_key[""]
        if not rows:
            return None
        row = min(rows, key=lambda row: (len(disagreements(before, row.values)), row.is_altered))
        rows.remove(row)
        return row

    def alter(self, sql: str) -> None:
        """The log has no rows for what an ALTER does, so the columns it names are forgotten."""
        words = re.sub('[`"]', "", sql).casefold()

        def may_change(name: str) -> bool:
            word = re.escape(re.sub('[`"]', "", name).casefold())
            return name in self.generated or bool(
                re.search(rf"(?<!\w)({word}|convert)(?!\w)", words)
            )

        rows = self.rows()
        for row in rows:
            row.values = {name: text for name, text in row.values.items() if not may_change(name)}
            row.is_altered = True
        self.by_key = defaultdict(list, {"": rows})


class Replica:
    """Tables as a stream leaves them. With `repeats`, a change to a keyed row may come twice."""

    def __init__(self, lines: Iterable[Line] = (), repeats: bool = False) -> None:
        self.tables: dict[TableName, HeldTable] = defaultdict(HeldTable)
        self.inserted: dict[TableName, list[Row]] = defaultdict(list)
        self.faults: list[str] = []
        self._schemas: dict[TableName, Line] = {}
        self._repeats = repeats
        for line in lines:
            self.apply(line)

    def apply(self, line: Line) -> None:
        name = (line.get("db", ""), line.get("table", ""))
        if line["op"] == "schema":
            self._schemas[name] = line
            self.tables[name].generated = {c["name"] for c in line["columns"] if "generated" in c}
        elif line["op"] == "ddl":
            self._apply_ddl(name, line)
        elif line["op"] in ("insert", "snapshot", "update", "delete"):
            faults = [*self._label_faults(name, line), *self._apply_row(name, line)]
            self.faults += [f"{name[1]}: {fault}: {spell(line):.300}" for fault in faults]

    def _apply_ddl(self, name: TableName, line: Line) -> None:
        kind = line["kind"]
        if kind == "alter" or (kind == "rename" and re.search(r"(?i)\balter\b", line["sql"])):
            self.tables[name].alter(line["sql"])
        if kind == "rename":
            self.tables[line["to"]["db"], line["to"]["table"]] = self.tables.pop(name, HeldTable())
        for other, table in self.tables.items():
            is_emptied = kind in ("drop", "truncate") and other == name
            if is_emptied or (kind == "drop_database" and other[0] == name[0]):
                table.by_key.clear()

    def _apply_row(self, name: TableName, line: Line) -> Iterator[str]:
        table = self.tables[name]
        key, old_key = (spell(line[part]) if part in line else "" for part in ("key", "old_key"))
        is_exact = not (key and self._repeats)
        row = HeldRow({})
        if line["op"] in ("update", "delete"):
            before = image(line, "before")
            taken = table.take(old_key or key, before)
            if is_exact and taken is None:
                yield "a change to a row that is not there"
            elif is_exact and taken and disagreements(before, taken.values):
                yield f"the row was {taken.values!s:.200}"
            row = taken or row
        if line["op"] == "insert":
            self.inserted[name].append(image(line, "after"))
        if line["op"] != "delete":
            if key and table.by_key.pop(key, []) and is_exact:
                yield "a second row with this key"
            table.by_key[key].append(HeldRow(row.values | image(line, "after"), row.is_altered))

    def _label_faults(self, name: TableName, line: Line) -> Iterator[str]:
        schema = self._schemas.get(name)
        if schema is None:
            yield "no schema line came before"
            return
        names = [column["name"] for column in schema["columns"]]
        before, after = image(line, "before"), image(line, "after")
        if any(list(row) != [name for name in names if name in row] for row in (before, after)):
            yield f"the schema line has the columns {names}"

        def key_of(row: Row) -> Row:
            parts = schema.get("key", [])
            return {part: row[part] for part in parts} if row.keys() >= set(parts) else {}

        key, old_key = key_of(before | after), key_of(before)
        if (image(line, "key"), image(line, "old_key")) != (key, old_key if old_key != key else {}):
            yield f"the key is {key}, and was {old_key}"


def table_differences(held: list[HeldRow], stored: StoredTable, partial: bool) -> Iterator[str]:
    if len(held) != len(stored.rows):
        yield f"the stream leaves {len(held)} rows, and the server has {len(stored.rows)}"
        return
    columns = {column.name: column for column in stored.columns}
    needed = {column.name for column in stored.columns if not (partial or column.is_virtual)}

    def comparable(row: Row) -> Row:
        return {name: columns[name].comparable(row[name]) for name in columns if name in row}

    unmatched: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in map(comparable, stored.rows):
        unmatched[tuple(row.values())].append(row)
    # The fullest rows choose first, since one that lacks columns fits more than its own.
    for got in sorted(held, key=lambda row: -len(row.values)):
        yield from (f"there is no column {name}" for name in got.values.keys() - columns.keys())
        if not got.is_altered:
            yield from (f"a row lacks {name}" for name in needed - got.values.keys())
        values = comparable(got.values)
        nearest = tuple(values.values())
        if nearest not in unmatched:
            nearest = min(
                unmatched, key=lambda text: len(disagreements(values, unmatched[text][0]))
            )
        want = unmatched[nearest].pop()
        if not unmatched[nearest]:
            del unmatched[nearest]
        for name in disagreements(values, want):
            yield f"{name} is {values[name]:.200} in the stream, and {want[name]:.200} by SELECT"


def twin_differences(replica: Replica) -> Iterator[str]:
    """A table `t__v1` has an earlier shape of `t`, and rows that `t` was given in that shape."""
    for (db, twin), rows in replica.inserted.items():
        original = re.sub(r"__v\d+$", "", twin)
        if original != twin:
            seen = [list(row.items()) for row in replica.inserted.get((db, original), [])]
            missing = [row for row in rows if list(row.items()) not in seen]
            yield from (f"{original}: no row was read as {row}" for row in missing)


def differences(
    server: Server,
    databases: Iterable[str],
    lines: Iterable[Line],
    partial: bool = False,
    repeats: bool = False,
) -> list[str]:
    """All that is wrong with a stream of `databases`. With `partial`, rows may lack columns."""
    replica = Replica(lines, repeats)
    faults = [*replica.faults, *twin_differences(replica)]
    stored = read_tables(server, databases)
    for name in sorted(stored.keys() | replica.tables.keys()):
        found = table_differences(
            replica.tables[name].rows(), stored.get(name, StoredTable()), partial
        )
        faults += [f"{name[1]}: {fault}" for fault in found]
    return faults
