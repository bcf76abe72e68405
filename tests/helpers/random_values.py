"""Writes a case of tables with random column types, and random changes to their rows."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from stored_values import SHAPES

CHARACTERS = "abz 019\"'\\/\n\t\r\0\b\x1f\x7féÿ€Ж中表\u2028😀"
CHARSETS = ("utf8mb4", "utf8mb4", "utf8", "latin1", "gbk", "sjis", "utf16", "ucs2", "cp1251")
INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}


@dataclass
class Kind:
    definition: str
    literal: Callable[[], object]


def quoted(text: str) -> str:
    return f"CONVERT(X'{text.encode().hex()}' USING utf8mb4)"


class Values:
    """Column types, each with a maker of SQL literals that favours the corners of its range."""

    def __init__(self, flavour: str, seed: int) -> None:
        self.flavour = flavour
        self.random = Random(seed)

    def between(self, low: int, high: int) -> int:
        anywhere = self.random.randint(low, high)
        smaller = anywhere >> self.random.randint(0, anywhere.bit_length())
        return max(low, self.random.choice((low, high, anywhere, anywhere, smaller, smaller)))

    def digits(self, count: int) -> str:
        return str(self.between(0, 10**count - 1)).zfill(count)[:count]

    def text(self, longest: int) -> str:
        alphabet = self.random.choice((CHARACTERS, "plain", "plain" * 20 + CHARACTERS))
        return "".join(self.random.choices(alphabet, k=self.between(0, longest)))

    def real(self, code: str = "d") -> float:
        number = struct.unpack(code, self.random.randbytes(struct.calcsize(code)))[0]
        if math.isfinite(number) and self.random.random() < 0.4:
            return float(number)
        return float(f"{self.between(-(10**17), 10**17)}e{self.random.randint(-22, 3)}")

    def integer(self) -> Kind:
        name, bits = self.random.choice(list(INTEGER_BITS.items()))
        sign = self.random.choice(("", "", "UNSIGNED", "ZEROFILL"))
        low = 0 if sign else -(2 ** (bits - 1))
        return Kind(f"{name} {sign}", lambda: self.between(low, low + 2**bits - 1))

    def bit(self) -> Kind:
        bits = self.between(1, 64)
        return Kind(f"BIT({bits})", lambda: self.between(0, 2**bits - 1))

    def decimal(self) -> Kind:
        precision = self.between(1, 65)
        scale = self.between(0, min(precision, 30))

        def literal() -> str:
            sign = self.random.choice("+-")
            return f"'{sign}0{self.digits(precision - scale)}.{self.digits(scale)}'"

        return Kind(f"DECIMAL({precision},{scale})", literal)

    def floating(self) -> Kind:
        name, code = self.random.choice((("FLOAT", "f"), ("DOUBLE", "d")))
        return Kind(name, lambda: f"{self.real(code):.17e}")

    def temporal(self) -> Kind:
        scale, pick = self.random.randint(0, 6), self.between

        def clock(hours: int) -> str:
            return f"{pick(0, hours)}:{pick(0, 59)}:{pick(0, 59)}.{self.digits(scale)}0"

        def date() -> str:
            return f"{pick(0, 9999):04}-{pick(0, 12)}-{pick(0, 31)}"

        def instant() -> str:
            return f"FROM_UNIXTIME({pick(0, 2**31 - 2)}.{self.digits(scale)}0)"

        kinds = [
            Kind("YEAR", lambda: pick(1900, 2155)),
            Kind("DATE", lambda: f"'{date()}'"),
            Kind(f"TIME({scale})", lambda: f"'{self.random.choice(('', '-'))}{clock(838)}'"),
            Kind(f"DATETIME({scale})", lambda: f"'{date()} {clock(23)}'"),
            Kind(f"TIMESTAMP({scale}) NULL", instant),
        ]
        return self.random.choice(kinds)

    def string(self) -> Kind:
        size = self.random.choice((1, 15, 63, 64, 85, 86, 128, 255))
        name = self.random.choice((f"CHAR({size})", f"VARCHAR({size + 1})", "TEXT", "LONGTEXT"))
        if self.flavour == "mariadb" and name[0] != "C" and self.random.random() < 0.3:
            name += " COMPRESSED"
        charset = self.random.choice(CHARSETS)
        return Kind(f"{name} CHARACTER SET {charset}", lambda: quoted(self.text(size)))

    def binary(self) -> Kind:
        size = self.random.choice((4, 16, 255, self.between(1, 255)))
        names = (f"BINARY({size})", f"VARBINARY({size + 1})", "TINYBLOB", "MEDIUMBLOB")
        return Kind(
            self.random.choice(names),
            lambda: f"X'{self.random.randbytes(self.between(0, size)).hex()}'",
        )

    def labelled(self) -> Kind:
        name, most = self.random.choice((("ENUM", 300), ("SET", 64)))
        count = self.between(1, most)
        labels = ",".join(f"'é{n}'" for n in range(count))
        highest = count if name == "ENUM" else 2**count - 1
        return Kind(f"{name}({labels})", lambda: self.between(0, highest))

    def document(self, depth: int = 3) -> Any:
        count = self.random.randint(0, 4)
        shape = self.random.randrange(8 if depth else 4)
        if shape >= 6:
            keys = ["a", "b", self.text(3), self.text(9)]
            return {key: self.document(depth - 1) for key in keys[:count]}
        if shape >= 4:
            return [self.document(depth - 1) for _ in range(count)]
        scalars = (self.between(-(2**63), 2**64 - 1), self.real(), self.text(200))
        return (*scalars, self.random.choice((True, False, None)))[shape]

    def json(self) -> Kind:
        return Kind("JSON", lambda: quoted(json.dumps(self.document(), ensure_ascii=False)))

    def json_edit(self, column: str) -> str:
        legs = self.random.choices((".a", ".b", "[0]", "[1]", "[last]", "[last-1]"), k=2)
        path = "$" + "".join(legs[: self.random.randint(1, 2)])
        function = self.random.choice(("JSON_SET", "JSON_REPLACE", "JSON_REMOVE"))
        value = f", CAST({quoted(json.dumps(self.document(1)))} AS JSON)"
        return f"{function}({column}, '{path}'{'' if function == 'JSON_REMOVE' else value})"

    def shape(self, depth: int = 2) -> str:
        def several(part: Callable[[], str]) -> str:
            return "(" + ",".join(part() for _ in range(self.random.randint(2, 3))) + ")"

        def point() -> str:
            return f"{self.real()} {self.real()}"

        def polygon() -> str:
            return several(lambda: f"(0 0,{point()},{point()},0 0)")

        bodies: list[Callable[[], str]] = [
            lambda: f"({point()})",
            lambda: several(point),
            polygon,
            lambda: several(point),
            lambda: several(lambda: several(point)),
            lambda: several(polygon),
            lambda: several(lambda: self.shape(depth - 1)),
        ]
        which = self.random.randrange(7 if depth else 6)
        return SHAPES.split()[which] + bodies[which]()

    def spatial(self) -> Kind:
        srid = self.random.choice((0, 3857))
        return Kind("GEOMETRY", lambda: f"ST_GeomFromText('{self.shape()}', {srid})")

    def address(self) -> Kind:
        def groups(count: int) -> list[str]:
            choices = (0, 0, 0xFFFF, self.between(0, 0xFFFF))
            return [f"{self.random.choice(choices):04x}" for _ in range(count)]

        kinds = [
            Kind("UUID", lambda: f"X'{self.random.randbytes(16).hex()}'"),
            Kind("INET6", lambda: f"'{':'.join(groups(8))}'"),
            Kind("INET4", lambda: f"X'{''.join(groups(2))}'"),
        ]
        return self.random.choice(kinds)

    def vector(self) -> Kind:
        def literal() -> str:
            numbers = [struct.pack("<f", self.real("f")) for _ in range(self.between(1, 9))]
            return f"X'{b''.join(numbers).hex()}'"

        return Kind("VECTOR(9)", literal)

    def kind(self) -> Kind:
        makers = [self.integer, self.bit, self.decimal, self.floating, self.temporal, self.temporal]
        makers += [self.string, self.string, self.binary, self.labelled, self.json, self.spatial]
        makers += {"mariadb": [self.address], "mysql96": [self.vector]}.get(self.flavour, [])
        return self.random.choice(makers)()

    def cell(self, kind: Kind) -> str:
        return "NULL" if self.random.random() < 0.1 else str(kind.literal())


def table_statements(values: Values, table: str, edits_json: bool) -> Iterator[str]:
    rows = 25
    kinds = {f"c{n}": values.kind() for n in range(values.random.randint(1, 24))}
    columns = ", ".join(f"{name} {kind.definition}" for name, kind in kinds.items())
    yield f"CREATE TABLE {table} ({columns}, id INT PRIMARY KEY)"
    tuples = (f"({','.join(map(values.cell, kinds.values()))},{n})" for n in range(rows))
    yield f"INSERT INTO {table} VALUES {','.join(tuples)}"
    for name, kind in kinds.items():
        row = values.between(0, rows)
        yield f"UPDATE {table} SET {name} = {values.cell(kind)} WHERE id = {row}"
        for _ in range(8 if edits_json and kind.definition == "JSON" else 0):
            yield f"UPDATE {table} SET {name} = {values.json_edit(values.json_edit(name))}"
    yield f"UPDATE {table} SET id = id + 100 WHERE id < 2"
    yield f"DELETE FROM {table} WHERE id = 5"


def random_case(flavour: str, seed: int) -> str:
    values = Values(flavour, seed)
    edits_json = flavour not in ("mariadb", "mysql57")
    statements = ["SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '-03:30'"]
    statements += ["SET binlog_row_value_options = PARTIAL_JSON"] * edits_json
    for number in range(8):
        statements += table_statements(values, f"t{number}", edits_json)
    return ";\n".join(statements) + ";\n"
