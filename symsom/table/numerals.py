"""Read numbers written as text, with a decimal point or a decimal comma."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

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
_TO_FLOAT = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}

# pandas 3.1 rounds correctly by itself and deprecates the option.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
EXACT_FLOATS: dict[str, Any] = {} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}


def check_decimal(decimal: object) -> None:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be ".", "," or None, not {decimal!r}')


def plain(cell: object) -> str:
    """Spell a cell without typographic minus signs, special spaces or full-width digits."""
    text = str(cell)
    if not text.isascii():
        # Superscripts stay as they are: 10² is not 102.
        text = re.sub(r"[\s\uff01-\uff5e]", lambda m: unicodedata.normalize("NFKC", m[0]), text)
        text = text.replace("−", "-").replace("–", "-")
    return text.strip()


def is_number(text: str, decimal: str | None = None) -> bool:
    """Tell whether `plain` text is a number with this decimal mark, or with either."""
    return (_NUMBER[decimal] if decimal else _EITHER).fullmatch(text) is not None


def find_decimal(texts: Iterable[str]) -> str | None:
    """Return the decimal mark that some texts require and none rules out; 1,234 shows neither."""
    required = set()
    for text in texts:
        point, comma = _NUMBER["."].fullmatch(text), _NUMBER[","].fullmatch(text)
        if bool(point) != bool(comma):
            required.add("." if point else ",")
    return required.pop() if len(required) == 1 else None


def to_numbers(
    cells: Any, refuse: Refusal, decimal: str | None = None, usual: str | None = None
) -> np.ndarray:
    """Convert cells to float64.

    The mark is `decimal`, else the one that the cells show, else the `usual` one of their table.
    """
    cells = np.asarray(cells)
    if cells.dtype.kind in "biuf":
        return cells.astype(np.float64, copy=False)
    if (decimal or usual) != ",":
        with suppress(ValueError, TypeError):
            return cells.astype(np.float64)
    texts = [plain(cell) for cell in cells]
    mark = decimal or find_decimal(texts) or usual
    numbers = np.full(len(texts), np.nan)
    for position, text in enumerate(texts):
        if text in MISSING:
            continue
        if not is_number(text, mark):
            detail = f" with the decimal mark {mark!r}" if is_number(text) else ""
            raise refuse(position, f"{text[:60]!r} is not a number{detail}")
        if mark is None and "," in text:
            raise refuse(position, ambiguous_mark(text))
        numbers[position] = float(text.translate(_TO_FLOAT[mark or "."]))
    return numbers


def ambiguous_mark(text: str) -> str:
    return f'the decimal mark of {text!r} is ambiguous: pass decimal="." or decimal=","'
