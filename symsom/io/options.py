"""The arguments of `read_table`, checked once and handed to each format's reader."""

from collections.abc import Sequence
from dataclasses import dataclass

from symsom.table.bounds import Inverted, check_inverted
from symsom.table.numerals import check_decimal


@dataclass(frozen=True)
class Options:
    select: str | None
    inverted: Inverted
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    header: int | None
    names: Sequence[str] | None
    text: Sequence[str]

    def __post_init__(self) -> None:
        check_inverted(self.inverted)
        check_decimal(self.decimal)
        delimiter = "," if self.delimiter is None else self.delimiter
        if (
            not (isinstance(delimiter, str) and len(delimiter.encode()) == 1)
            or delimiter in '"\r\n'
        ):
            raise ValueError(f"delimiter must be one ASCII character, not {delimiter!r}")
        if self.header is not None and not (type(self.header) is int and self.header >= 1):
            raise ValueError(f"header must be a line number counted from 1, not {self.header!r}")
        for parameter, names in (("names", self.names), ("text", self.text)):
            if names is not None and (
                isinstance(names, str) or not all(isinstance(name, str) for name in names)
            ):
                raise ValueError(f"{parameter} must be a list of column names, not {names!r}")
