"""The arguments of `read_table`, checked once and handed to each format's reader."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from symsom.table.symbolic import Parsing


@dataclass(frozen=True)
class Options(Parsing):
    select: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: int | None = None
    names: Sequence[str] | None = None
    text: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)  # given once the table is known to be sound

    def __post_init__(self) -> None:
        super().__post_init__()
        mark = "," if self.delimiter is None else self.delimiter
        if not (isinstance(mark, str) and len(mark.encode()) == 1) or mark in '"\r\n':
            raise ValueError(f"delimiter must be one ASCII character, not {mark!r}")
        if self.header is not None and not (type(self.header) is int and self.header >= 1):
            raise ValueError(f"header must be a line number counted from 1, not {self.header!r}")
        for parameter, names in (("names", self.names or ()), ("text", self.text)):
            if isinstance(names, str) or not all(isinstance(name, str) for name in names):
                raise ValueError(f"{parameter} must be a list of column names, not {names!r}")
