"""Keep text as text in delimited files: an apostrophe protects what would be read otherwise."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from symsom.table.notation import RANGE, is_bare_intervals, is_symbolic
from symsom.table.numerals import MISSING, is_number, plain

# What opens a variable in RSDA's layout. R numbers repeated column names, as in $I.1.
_MARKER = re.compile(r"\$([CIHMS])(?:\.\d+)?", re.IGNORECASE | re.ASCII)
TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_UNREMARKABLE = r"[!-&(-~](?:[ -~]*[!-~])?"  # ASCII with no outer spaces or leading apostrophe
BOOLEANS = frozenset(
    spell(word) for word in ("True", "False") for spell in (str, str.lower, str.upper)
)


def marker(cell: object) -> str | None:
    """Return the letter of one of RSDA's markers, or None for any other cell."""
    match = _MARKER.fullmatch(plain(cell))
    return match[1].upper() if match else None


def tidy(text: str) -> str:
    """Remove the differences that do not show: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def spelling(label: object) -> str:
    """Return what remains of a label without its slips of case, spacing and full stops."""
    return re.sub(r"\s", "", plain(label)).rstrip(".").casefold()


def twin_spellings(cells: Any) -> list[str]:
    """Return the spellings of a word that a column of a few categories has in several ways."""
    is_text = cells.dtype.kind == "O" and pd.api.types.infer_dtype(cells) == "string"
    if not is_text or len(pd.unique(cells[:1000])) > 100:
        return []
    words = pd.Series(
        [w for w in pd.unique(cells)[:1000] if isinstance(w, str) and w[2:]], dtype=object
    )
    return words[words.map(spelling).duplicated(keep=False)].tolist()[:4]


def _at_risk(text: str) -> bool:
    """Tell whether a spreadsheet would run this text, or a reader take it for something else."""
    text = text.lstrip("'")
    simple = plain(text)
    return (
        simple[:1] in "=+-@"
        or any(pattern.fullmatch(simple) for pattern in (_MARKER, TOTAL, RANGE))
        or text != tidy(text)
        or simple in MISSING
        or simple in BOOLEANS
        or is_number(simple)
        or is_symbolic(simple)
        or is_bare_intervals([simple])
    )


def protect(text: str) -> str:
    return "'" + text if _at_risk(text) else text


def restore(text: str) -> str:
    """Undo `protect`, or tidy text that was not protected."""
    return text[1:] if text.startswith("'") and _at_risk(text[1:]) else tidy(text)


def leading_zero_count(cells: Any) -> int:
    """Count the text cells that begin as 007 does."""
    column = pd.Series(cells if cells.dtype.kind == "O" else []).astype(str)
    return column[column.str.startswith("0", na=False)].str.match(r"0\d").sum()


def _is_plain_ascii(column: pd.Series) -> bool:
    """Clear a whole column at one stroke."""
    if isinstance(column.array, pd.arrays.ArrowExtensionArray):
        from pyarrow import compute

        cells = column.array.__arrow_array__()
        faults = [
            compute.invert(compute.ascii_is_printable(cells)),
            compute.starts_with(cells, " "),
            compute.starts_with(cells, "'"),
            compute.ends_with(cells, " "),
            compute.equal(cells, ""),
        ]
        return not any(compute.any(fault).as_py() for fault in faults)
    text = f" {' '.join(map(str, np.asarray(column).tolist()))} "
    return text.isascii() and text.isprintable() and "  " not in text and " '" not in text


def restore_all(cells: Any) -> Any:
    """Restore a column, in which a blank cell is missing."""
    column = pd.Series(cells)
    if column.isna().all() or _is_plain_ascii(column):
        return column.values
    odd = ~column.str.fullmatch(_UNREMARKABLE, na=True).to_numpy(bool)
    if odd.any():
        column = column.copy()
        restored = [restore(cell) if cell.strip() else np.nan for cell in column[odd].tolist()]
        column[odd] = np.array(restored, dtype=object)
    return column.values
