"""A server's rows, by SELECT, spelled as binlog-values(5) says that the stream spells them."""

from __future__ import annotations

import base64
import io
import json
import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from servers import Server

TableName = tuple[str, str]
# Column name to JSON text, so that 1, 1.0, "1" and true all differ.
Row = dict[str, str]

SQL_NULL = "NULL"
SHAPES = "POINT LINESTRING POLYGON MULTIPOINT MULTILINESTRING MULTIPOLYGON GEOMETRYCOLLECTION"


@dataclass(frozen=True)
class Real:
    """A JSON number with a point or an exponent, as it was written."""

    text: str


def refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def parse_json(text: str, strict: bool = True) -> Any:
    return json.loads(text, parse_float=Real, parse_constant=refuse_constant, strict=strict)


def spell(value: Any) -> str:
    """Compact JSON text of what parse_json() gave."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{spell(name)}:{spell(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(spell, value)) + "]"
    return value.text if isinstance(value, Real) else json.dumps(value, ensure_ascii=False)


def wkt(wkb: io.BytesIO, with_name: bool = True) -> str:
    order = "<" if wkb.read(1) == b"\1" else ">"

    def read(code: str) -> Any:
        return struct.unpack(order + code, wkb.read(struct.calcsize(code)))[0]

    def body(shape: str) -> str:
        if shape == "POINT":
            return f"({read('d')} {read('d')})"
        parts = [part(shape) for _ in range(read("I"))]
        return f"({','.join(parts)})" if parts else " EMPTY"

    def part(shape: str) -> str:
        if shape == "LINESTRING":
            return body("POINT")[1:-1]
        if shape == "POLYGON":
            return body("LINESTRING")
        return wkt(wkb, with_name=shape == "GEOMETRYCOLLECTION")

    name: str = SHAPES.split()[read("I") - 1]
    return (name if with_name else "") + body(name)


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@dataclass
class Column:
    name: str
    type: str  # As in information_schema.columns.data_type.
    is_virtual: bool

    @property
    def is_spatial(self) -> bool:
        return self.type.upper() in (*SHAPES.split(), "GEOMETRY", "GEOMCOLLECTION")

    @property
    def is_bytes(self) -> bool:
        return self.type.endswith(("binary", "blob"))

    def expression(self) -> str:
        """SQL for the value in hex, which no client setting can change on the way."""
        value = quote_name(self.name)
        if self.is_bytes or self.is_spatial or self.type == "vector":
            return f"HEX({value})"
        if self.type in ("float", "double"):
            return f"{value} + 0e0"  # By itself, a FLOAT prints with six digits.
        if self.type in ("bit", "year"):
            value = f"CAST({value} AS UNSIGNED)"
        return f"HEX(CONVERT({value} USING utf8mb4))"

    def spell_cell(self, cell: str) -> str:
        """What the stream should have where expression() gave `cell`."""
        if cell == SQL_NULL or self.type in ("float", "double"):
            return cell
        data = bytes.fromhex(cell)
        if self.is_bytes:
            return spell(base64.b64encode(data).decode())
        if self.type == "vector":
            return spell([number for (number,) in struct.iter_unpack("<f", data)])
        if self.is_spatial:
            srid = int.from_bytes(data[:4], "little")
            shape = wkt(io.BytesIO(data[4:])) if data else ""
            return spell(f"SRID={srid};{shape}" if srid else shape)
        text = data.decode()
        if self.type.endswith("int") or self.type in ("bit", "year"):
            return str(int(text))
        if self.type == "json":
            # MySQL 5.7.20 leaves some control characters unescaped.
            return spell(parse_json(text, strict=False))
        if self.type == "decimal":
            text = re.sub(r"^0+(?!\.|$)", "", text)  # ZEROFILL
        if self.type == "timestamp" and not text.startswith("0000"):
            text = text.replace(" ", "T") + "Z"
        return spell(text)

    def comparable(self, text: str) -> str:
        """Gives each floating-point number one spelling."""
        if not (self.is_spatial or self.type in ("float", "double", "vector")):
            return text
        code = "f" if self.type in ("float", "vector") else "d"

        def respell(number: re.Match[str]) -> str:
            return repr(struct.unpack(code, struct.pack(code, float(number[0]) + 0.0))[0])

        return re.sub(r"-?\d[\d.e+-]*", respell, text)


@dataclass
class StoredTable:
    columns: list[Column] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)


def read_tables(server: Server, databases: Iterable[str]) -> dict[TableName, StoredTable]:
    """All the tables of `databases`, without views and sequences."""
    among = (
        "table_schema IN (" + ",".join(f"_utf8 X'{db.encode().hex()}'" for db in databases) + ")"
    )
    names = "HEX(table_schema), HEX(table_name)"
    listing = server.sql(
        f"SELECT {names} FROM information_schema.tables"
        f" WHERE {among} AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED');"
        f"SELECT {names}, HEX(column_name), data_type, extra FROM information_schema.columns"
        f" WHERE {among} ORDER BY ordinal_position"
    )
    tables: dict[TableName, StoredTable] = {}
    for db, table, *column in listing:
        name = (bytes.fromhex(db).decode(), bytes.fromhex(table).decode())
        if not column:
            tables[name] = StoredTable()
        elif name in tables:
            column_name = bytes.fromhex(column[0]).decode()
            tables[name].columns.append(Column(column_name, column[1], "VIRTUAL" in column[2]))

    script = "SET time_zone = '+00:00';"
    for number, (name, stored) in enumerate(tables.items()):
        values = ", ".join(column.expression() for column in stored.columns)
        script += f"SELECT {number}, {values} FROM {quote_name(name[0])}.{quote_name(name[1])};"
    in_order = list(tables.values())
    for place, *cells in server.sql(script):
        stored = in_order[int(place)]
        pairs = zip(stored.columns, cells, strict=True)
        stored.rows.append({column.name: column.spell_cell(cell) for column, cell in pairs})
    return tables
