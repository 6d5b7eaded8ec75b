"""Read a symbolic table from a file, whose format is told by its first bytes."""

import codecs
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import pandas as pd

from symsom.table._pandas import column_arrays
from symsom.table.bounds import HalfMissing, Inverted, assemble
from symsom.table.symbolic import Parsing, as_symbolic

from .columns import RawTable
from .delimited import read_delimited
from .excel import read_excel
from .options import Options
from .parquet import read_parquet
from .r import read_r
from .r_objects import R_MAGIC
from .roles import may_be_identifier
from .sodas_sds import SDS_MAGIC, read_sds
from .sodas_xml import XML_MAGIC, read_xml
from .source import Source, read, to_utf8, uncompressed
from .text import twin_spellings

_NOT_READ = {
    rb"\xd0\xcf\x11\xe0": "an .xls or a password-protected workbook",
    b"PK\3\4": "an OpenDocument file",
    rb"MATLAB \d\.\d MAT|# Created by Octave": "a MATLAB or Octave file",
    rb"\x89HDF|\x93NUMPY|ARROW1|\$FL[23]|<stata_dta>|%PDF|\x80[\x02-\x05]": "binary",
}


def read_table(
    path: str | os.PathLike[str],
    *,
    select: str | None = None,
    inverted: Inverted = "raise",
    half_missing: HalfMissing = "raise",
    center_range: Sequence[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    names: Sequence[str] | None = None,
    text: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a table of intervals, histograms, modal values, numbers and text.

    The file may be delimited text (paired columns, symbolic cells, histograms in long form, or
    RSDA's layout), an Excel workbook, a SODAS .sds or .xml file, an R .rda, .RData or .rds file,
    or Parquet. Most files need no argument but the path: an error names the one that is needed.

    Parameters
    ----------
    path : str or path-like
        A local file, which may be compressed with gzip, bzip2 or xz.
    select : str, optional
        The name of the R object or of the sheet to read.
    inverted, half_missing, center_range, decimal
        As in `as_symbolic`.
    encoding : str, optional
        Needed for text that is not UTF-8, UTF-16 or Western European.
    delimiter : str, optional
        The character between fields; a space stands for any run of white space.
    header : int, optional
        The line of the column names, counted from 1.
    names : list of str, optional
        Column names for a file that has none.
    text : list of str
        Columns of a delimited file or a sheet to keep as text whatever they hold.

    Returns
    -------
    DataFrame
        Row names are the index, and nominal variables are text. A damaged or ambiguous file
        raises a ValueError that says where, and a doubtful reading gives a warning.

    Examples
    --------
    >>> read_table("cars.csv", inverted="swap")  # doctest: +SKIP
    """
    parsing = inverted, half_missing, decimal, center_range
    options = Options(*parsing, select, encoding, delimiter, header, names, text)
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be the name of a file, not {type(path).__name__}")
    try:
        table = _read(uncompressed(Path(path).expanduser()), options)
        if table.empty:
            raise ValueError(f"the table has no {'variables' if len(table) else 'rows'}")
    except UnicodeDecodeError as error:
        problem = f"it is not {error.encoding} text ({error.reason}): pass its encoding="
        raise ValueError(f"{path}: {problem}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error.__cause__
    for name, cells in zip(table, column_arrays(table), strict=True):
        if may_be_identifier(name, cells):
            options.warnings.append(f"{name!r} looks like an identifier: drop it before a fit")
        if twins := twin_spellings(cells):
            options.warnings.append(f"{name!r} has both {twins}, which count as different")
    for message in dict.fromkeys(options.warnings):
        warnings.warn(f"{path}: {message}", stacklevel=2)
    return table


def _read(source: Source, options: Options) -> pd.DataFrame:
    start = read(source, 80)
    if start.startswith(b"PAR1\x15") and options.select is None:
        return as_symbolic(
            read_parquet(source), **{f.name: vars(options)[f.name] for f in fields(Parsing)}
        )
    table = assemble(*_read_columns(source, start, options), options.inverted, options.half_missing)
    return table.reset_index(drop=True) if isinstance(table.index, pd.RangeIndex) else table


def _read_columns(source: Source, start: bytes, options: Options) -> RawTable:
    if R_MAGIC.match(start):
        return read_r(read(source), options)
    if start.startswith(b"PK\3\4") and b"vnd.oasis" not in read(source, 128):
        return read_excel(read(source), options)
    for magic, kind in _NOT_READ.items():
        if re.match(magic, start, re.DOTALL):
            raise ValueError(
                f"this is {kind}, and that format is not read: save it as .xlsx or CSV"
            )
    if options.select is not None:
        raise ValueError("select= picks from a workbook or an R file, and this is neither")
    utf8, encoding = to_utf8(source, options.encoding)
    start = read(utf8, 4096).removeprefix(codecs.BOM_UTF8)
    if XML_MAGIC.match(start):  # an XML file declares its own encoding
        return read_xml(read(utf8), "utf-8") if options.encoding else read_xml(read(source), None)
    if encoding == "cp1252" and options.encoding is None:
        options.warnings.append(
            "the text is not Unicode, and is assumed to be Western European (cp1252). "
            "If accents look wrong, pass its encoding="
        )
    return (
        read_sds(read(utf8).decode()) if SDS_MAGIC.match(start) else read_delimited(utf8, options)
    )
