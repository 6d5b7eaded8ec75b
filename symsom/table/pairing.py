"""Find, by their names, the pairs of columns that hold the bounds of one variable."""

import re
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

# Earlier spellings win, so height_min_lower pairs with height_min_upper. The long words may
# touch their stem (tmin); the short ones need a separator, or sepal would end in a bound.
_WORDS = [("lower", "upper"), ("minimum", "maximum"), ("min", "max"), ("low", "high")]
_ABBREVIATIONS = [("lb", "ub"), ("lo", "hi"), ("lwr", "upr"), ("inf", "sup"), ("l", "u")]
BOUND_WORDS = _WORDS + _ABBREVIATIONS
_GAP = r"[\s_.:\-]"


def _spellings() -> Iterator[re.Pattern[str]]:
    for lower, upper in BOUND_WORDS:
        side = rf"(?:(?P<lower>{lower})|{upper})(?:{_GAP}?bound)?"
        gap = _GAP + ("*" if (lower, upper) in _WORDS else "+")
        unit = r"(?P<unit>\s*[(\[][^()\[\]]*[)\]])?"
        yield re.compile(rf"(?P<stem>.*?)(?:{gap}|\s*[(\[]){side}[)\]]?{unit}", re.I | re.S)
        if len(lower) > 1:
            yield re.compile(rf"{side}{gap}(?P<stem>.+?){unit}", re.I | re.S)


_SPELLINGS = list(_spellings())
_LONGEST_NAME = 256


class Pair(NamedTuple):
    """A variable's name and the positions of its two columns."""

    variable: str
    lower: int
    upper: int
    numbered: bool = False  # x.1 and x.2: the names alone do not show that they are bounds


@lru_cache(maxsize=16)
def find_pairs(names: tuple[Hashable, ...]) -> tuple[Pair, ...]:
    """Return the pairs among column `names`; no column is in two of them."""
    free = {
        position: name.strip()
        for position, name in enumerate(names)
        if isinstance(name, str) and len(name) <= _LONGEST_NAME
    }
    pairs = []
    for spelling in _SPELLINGS:
        for pair in list(_named_pairs(free, spelling)):
            pairs.append(pair)
            del free[pair.lower], free[pair.upper]
    return (*pairs, *_numbered_pairs(free))


def _named_pairs(names: dict[int, str], spelling: re.Pattern[str]) -> Iterator[Pair]:
    sides: dict[str, tuple[str, list[int], list[int]]] = {}
    for position, name in names.items():
        if match := spelling.fullmatch(name):
            variable = (match["stem"] or "interval") + (match["unit"] or "")
            _, lowers, uppers = sides.setdefault(variable.casefold(), (variable, [], []))
            (lowers if match["lower"] else uppers).append(position)
    for variable, lowers, uppers in sides.values():
        if len(lowers) == len(uppers) == 1:
            yield Pair(variable, lowers[0], uppers[0])
        else:  # X_min, X_max, x_min, x_max: letter case is what tells the variables apart
            stems = {position: _stem(spelling, names[position]) for position in lowers + uppers}
            exact = {stems[position]: position for position in uppers}
            if len(exact) == len(uppers):  # else the names are repeated, and settle nothing
                for position in lowers:
                    if stems[position] in exact:
                        yield Pair(stems[position], position, exact.pop(stems[position]))


def _stem(spelling: re.Pattern[str], name: str) -> str:
    return spelling.sub(r"\g<stem>\g<unit>", name, count=1)


def _numbered_pairs(names: dict[int, str]) -> Iterator[Pair]:
    """Pair neighbours named x.1 x.2, x x.1 or x x, unless a third column shares their stem."""
    families: dict[str, list[tuple[int, str, str]]] = {}
    for position, name in names.items():
        stem, dot, number = name.rpartition(".")
        if not (dot and number.isdigit()):
            stem, number = name, ""
        if any(letter.isalpha() for letter in stem):
            families.setdefault(stem.casefold(), []).append((position, stem, number))
    for family in families.values():
        positions, stems, numbers = zip(*family, strict=True)
        if numbers in (("1", "2"), ("", "1"), ("", "")) and positions[1] == positions[0] + 1:
            yield Pair(stems[0], positions[0], positions[1], numbered=True)
