"""Random DDL by ddl_grammar.txt, for the tables that a server has at the moment."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from shapes import Shape
from stored_values import TableName

DATABASES = ("diff", "diff é")
TABLES = ("t1", "t2", "t3", "T3", "_t1_gho", "order", "a.b", "x y", "tÄ", "表", "q`t", "1st")
COLUMNS = (
    *"abcdefghijkl",
    *("Id", "a_2", "first", "comment", "key", "period", "charset", "vector", "system", "1e", "$x"),
    *("two words", "q`t", 'd"q', "Émile", "表", "DB_ROW_HASH_1", "unsigned", "a,b", "/*"),
)
INDEXES = ("i1", "i2", "i3", "I4", "a", "b", "a_2", "type", "hash", "ü")
RESERVED = ("order", "key", "system", "unsigned", "primary")
TAGS = {"mariadb": "M", "mysql57": "Y", "mysql80": "Y8", "mysql84": "Y8", "mysql96": "Y89"}
GAPS = (
    *("\n", "\t ", "\r\n", " /* DROP a, ' */ ", " -- ADD x INT, `\n", " # (\n", "/**/"),
    *(" /*!99999 , ADD never INT */ ", " /*M!999999 NOT NULL */ ", " /*!40101 */ "),
)
SQL_MODES = ("ANSI_QUOTES", "ANSI", "NO_BACKSLASH_ESCAPES", "REAL_AS_FLOAT", "STRICT_ALL_TABLES")
# As the server and Python name them. In Shift JIS, the second byte of 表 is a backslash.
CLIENT_CHARSETS = (("latin1", "cp1252"), ("gbk", "gbk"), ("sjis", "shift_jis"), ("utf8", "utf-8"))


def read_grammar() -> dict[str, list[str]]:
    rules: dict[str, list[str]] = defaultdict(list)
    rule = ""
    for line in Path(__file__).with_name("ddl_grammar.txt").read_text("utf-8").splitlines():
        if choice := re.fullmatch(r" +(?:(\d+)\* )?(.*)", line):
            rules[rule] += [choice[2]] * int(choice[1] or 1)
        else:
            rule = line
    return rules


@dataclass
class Ddl:
    sql: str
    db: str
    settings: str  # What to SET first.
    encoding: str
    tables: list[TableName]  # All that it may touch.


class RandomDdl:
    def __init__(self, flavour: str, random: Random, shapes: dict[TableName, Shape]) -> None:
        self.tags = TAGS[flavour]
        self.random = random
        self.shapes = shapes
        self.rules = read_grammar()
        self.makers: dict[str, Callable[[], str]] = {
            "database": lambda: self.quoted(random.choice(DATABASES)),
            "spare_database": self.spare_database,
            "table": lambda: self.table_text(self.focus(self.old_table())),
            "new_table": lambda: self.table_text(self.focus(self.new_table())),
            "other_table": lambda: self.table_text(self.old_table()),
            "other_new_table": lambda: self.table_text(self.new_table()),
            "swap": self.swap,
            "column": lambda: self.some(self.columns),
            "first_column": lambda: self.some(self.columns[:1]),
            "new_column": self.new_column,
            "column_swap": self.column_swap,
            "conversion": self.conversion,
            "index": lambda: self.some(self.shape.indexes),
            "index_then_table": self.index_then_table,
            "new_index": lambda: self.some(list(INDEXES)),
            "foreign_key": lambda: self.some(self.shape.foreign_keys),
        }
        self.db = self.quote = ""
        self.touched: list[TableName] = []
        self.columns: list[str] = []
        self.shape = Shape()

    def next(self) -> Ddl:
        pick = self.random.choice
        modes = SQL_MODES + (("ORACLE", "MAXDB") if "M" in self.tags else ())
        mode = pick(("", "", pick(modes)))
        self.quote = pick('`"') if mode in ("ANSI", "ANSI_QUOTES", "ORACLE") else "`"
        self.db, self.touched = pick(DATABASES[:1] * 3 + DATABASES), []
        sql = self.disguised(self.expand("<statement>"))
        if re.search(r"(?is)(?=.*\bconvert\b)(.*(char\w*\W+set|charset)\b){2}", sql):
            return self.next()  # The catalog does not guess which of two character sets wins.
        # In these modes the server's own text for a CREATE TABLE lacks the character set.
        omits_options = mode in ("ANSI", "ORACLE", "MAXDB")
        if omits_options and "select" in sql.lower():
            mode = "ANSI_QUOTES"
        charset, encoding = pick(CLIENT_CHARSETS)
        can_encode = sql.encode(encoding, "replace").decode(encoding) == sql
        # MySQL does not show a binary label that is not UTF-8 as text.
        needs_utf8 = "Y" in self.tags and re.search("'[é中]'", sql)
        if self.random.random() < 0.6 or needs_utf8 or not can_encode:
            charset, encoding = "utf8mb4", "utf-8"
        settings = f"NAMES {charset}, sql_mode = '{mode}', foreign_key_checks = {pick('001')}"
        settings += f", character_set_server = {pick(('latin1', 'utf8mb4', 'gbk'))}"
        settings += f", explicit_defaults_for_timestamp = {pick('01')}"
        if "8" in self.tags and not omits_options:
            settings += f", sql_generate_invisible_primary_key = {pick('0001')}"
        return Ddl(sql, self.db, settings, encoding, self.touched)

    def choose(self, choices: list[str]) -> str:
        fitting = [c for c in choices if c[1:2] != ":" or c[0] in self.tags] or ["unsupported"]
        return re.sub(r"^.:", "", self.random.choice(fitting))

    def expand(self, template: str) -> str:
        def option(found: re.Match[str]) -> str:
            return self.choose(found[1].split("|") if "|" in found[1] else [found[1], ""])

        def rule(found: re.Match[str]) -> str:
            maker = self.makers.get(found[1])
            return maker() if maker else self.expand(self.choose(self.rules[found[1]]))

        while "[" in template:
            template = re.sub(r"\[([^][]*)\]", option, template)
        return re.sub(r"<(\w+)>", rule, template)

    def disguised(self, sql: str) -> str:
        """The same statement in other letter case, and with comments."""
        words = sql.split()
        if self.random.random() < 0.3:
            words = [word.lower() if re.fullmatch("[A-Z_]+", word) else word for word in words]
        if self.random.random() < 0.1:
            at = self.random.randrange(len(words))
            words[at] = f"{self.choose(['/*!', '/*!50100', 'M:/*M!100100'])} {words[at]} */"
        noise = self.random.choice((0, 0, 0.2))
        gaps = (self.random.choice(GAPS) if self.random.random() < noise else " " for _ in words)
        return "".join(gap + word for gap, word in zip(gaps, words, strict=True)).replace("~", " ")

    def quoted(self, name: str) -> str:
        may_be_bare = re.fullmatch(r"[\w$]+", name) and name.lower() not in RESERVED
        if may_be_bare and self.random.random() < 0.6:
            return name
        return self.quote + name.replace(self.quote, self.quote * 2).replace(" ", "~") + self.quote

    def some(self, names: list[str]) -> str:
        name = self.random.choice(names or ["a"])
        return self.quoted(name.swapcase() if self.random.random() < 0.1 else name)

    def old_table(self) -> TableName:
        return self.random.choice(list(self.shapes) or [self.new_table()])

    def new_table(self) -> TableName:
        return self.random.choice((self.db, *DATABASES)), self.random.choice(TABLES)

    def focus(self, name: TableName) -> TableName:
        """Columns and indexes are this table's from now on."""
        self.shape = self.shapes.get(name, Shape())
        self.columns = [column["name"] for column in self.shape.columns]
        return name

    def table_text(self, name: TableName) -> str:
        self.touched.append(name)
        if name[0] == self.db and self.random.random() < 0.7:
            return self.quoted(name[1])
        return self.quoted(name[0]) + self.random.choice((".", ".", " . ")) + self.quoted(name[1])

    def spare_database(self) -> str:
        self.touched += [name for name in self.shapes if name[0] == DATABASES[1]]
        return self.quoted(DATABASES[1])

    def swap(self) -> str:
        a, b, spare = map(self.table_text, (self.old_table(), self.old_table(), self.new_table()))
        return f"{a} TO {spare} , {b} TO {a} , {spare} TO {b}"

    def new_column(self) -> str:
        unused = [name for name in COLUMNS if name not in self.columns]
        self.columns.append(
            self.random.choice(self.random.choice((unused, unused, COLUMNS)) or "z")
        )
        return self.quoted(self.columns[-1])

    def column_swap(self) -> str:
        a, b = self.some(self.columns), self.some(self.columns)
        redefined = f"CHANGE {a} {b} <definition> <place> , CHANGE {b} {a} <definition>"
        return self.expand(f"[{redefined}|RENAME COLUMN {a} TO {b} , RENAME COLUMN {b} TO {a}]")

    def conversion(self) -> str:
        """Labels keep their bytes, and each server shows invalid ones in its own way."""
        charsets = {c["charset"] for c in self.shape.columns if c["type"].endswith("')")}
        if charsets & {"ucs2", "utf16", "utf32"}:
            return "unsupported"
        return "latin1" if charsets else self.expand("<any_conversion>")

    def index_then_table(self) -> str:
        table = self.makers["table"]()
        return f"{self.some(self.shape.indexes)} ON {table}"
