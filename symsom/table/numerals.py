"""Read numbers written as text, with a decimal point or a decimal comma."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")
Refusal = Callable[[int, str], ValueError]  # words the error for a position and a problem

MISSING = frozenset(
    spell(word)
    for word in ("", "-", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "None")
    for spell in (str, str.lower, str.upper)
)

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:[1-9]\d?\d?(?:[{group} '’]\d{{3}})++|\d*+)"
        rf"(?:[{mark}]\d*+)?(?:e[+-]?\d+)?|[+-]?inf(?:inity)?",
        re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}
_EITHER = re.compile("|".join(number.pattern for number in _NUMBER.values()), re.IGNORECASE)
# A number with a sign of currency, a comparison or a unit. Not a code such as 1A.
QUANTITY = re.compile(
    r"(?:\W{1,3}|[A-Z]{1,2}\$ ?|(?:USD|EUR|GBP|CHF|JPY) ?)?\d[\d.,' ]{0,30}(?:[eE][-+]?\d+)?"
    r"(?:(?:(?<= )|(?![A-Z]))[^\d\s]{1,8}\d?(?<![-/:]\d))?"
)
_TO_FLOAT = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}

# pandas 3.1 rounds correctly by itself and deprecates the option.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
EXACT_FLOATS: dict[str, Any] = {} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}


def plain(cell: object) -> str:
    """Spell a cell without typographic minus signs, special spaces or full-width digits."""
    text = str(cell)
    if not text.isascii():
        # Superscripts stay as they are: 10² is not 102.
        text = re.sub(r"[\s\uff01-\uff5e]", lambda m: unicodedata.normalize("NFKC", m[0]), text)
        text = text.replace("−", "-").replace("–", "-").replace("—", "-")
    return text.strip()


def is_number(text: str, decimal: str | None = None) -> bool:
    """Tell whether `plain` text is a number with this decimal mark, or with either."""
    return (_NUMBER[decimal] if decimal else _EITHER).fullmatch(text) is not None


class Numerals:
    """The numbers that one table has as text, and what they show of its decimal mark.

    A column is read with the mark that its own cells require. Cells such as 1.200 require
    neither, and follow the rest of the table. If that shows no mark, a point is taken for a
    decimal one, unless the table is `wary`.
    """

    def __init__(self, decimal: str | None = None) -> None:
        self.decimal, self.wary = decimal, False
        self._shown: set[str] = set()
        self._doubt: ValueError | None = None

    @property
    def usual(self) -> str | None:
        """The mark that a compiled parser may assume."""
        marks = self._shown or ("" if self.wary else ".")
        return self.decimal or (min(marks) if len(marks) == 1 else None)

    def note(self, texts: Iterable[str]) -> str | None:
        """Take note of the marks that these texts require, and return the commoner."""
        fits = ((is_number(text, "."), is_number(text, ",")) for text in texts)
        marks = Counter("." if point else "," for point, comma in fits if point != comma)
        self._shown.update(marks)
        return max(marks, key=marks.__getitem__, default=None)

    def convert(self, cells: Any, refuse: Refusal) -> np.ndarray:
        """Return cells as float64. Those that are numbers already keep their values."""
        cells = np.asarray(cells)
        if cells.dtype.kind in "biuf" or self.usual == ".":
            with suppress(ValueError, TypeError):
                return cells.astype(np.float64, copy=False)
        codes, distinct = pd.factorize(cells)
        numbers = [cell if isinstance(cell, int | float) else np.nan for cell in distinct]
        texts = {k: plain(cell) for k, cell in enumerate(distinct) if numbers[k] is np.nan}
        self.wary = self.wary or any("," in text for text in texts.values())
        mark = self.decimal or self.note(texts.values()) or self.usual
        for k, text in texts.items():
            if text in MISSING:
                continue
            if not is_number(text, mark):
                detail = f" with the decimal mark {mark!r}" if is_number(text) else ""
                raise refuse(int((codes == k).argmax()), f"{text[:60]!r} is not a number{detail}")
            if not (mark or self._doubt) and ("," in text or "." in text):
                problem = (
                    f'{text!r} may have a decimal mark or not: pass decimal="." or decimal=","'
                )
                self._doubt = refuse(int((codes == k).argmax()), problem)
            numbers[k] = float(text.translate(_TO_FLOAT[mark or "."]))
        return np.array([*numbers, np.nan])[codes]

    def settle(self, read: Callable[[], T]) -> T:
        """Read a table, and again if a late cell shows that earlier ones were misjudged."""
        while True:
            usual, known, self._doubt = self.usual, (len(self._shown), self.wary), None
            table = read()
            if self._doubt is None and self.usual == usual:
                return table
            if self._doubt is not None and known == (len(self._shown), self.wary):
                raise self._doubt
