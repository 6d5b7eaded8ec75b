"""Read a symbolic table from a file, whose format is told by its first bytes."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from symsom._extras import require
from symsom.table.bounds import Inverted
from symsom.table.symbolic import as_symbolic

from .excel import read_excel
from .options import Options
from .r import read_r
from .r_objects import R_MAGIC
from .sheet import read_sheet
from .sodas_sds import SDS_MAGIC, read_sds
from .sodas_xml import XML_MAGIC, read_xml
from .source import Source, library_errors, open_source, read, to_utf8, uncompressed


def read_table(
    path: str | os.PathLike[str],
    *,
    select: str | None = None,
    inverted: Inverted = "raise",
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
    inverted : {"raise", "swap"}
        What to do with an interval whose lower bound is above its upper bound.
    encoding : str, optional
        Needed for text that is not UTF-8, UTF-16 or Western European.
    delimiter : str, optional
        The character between fields; a space stands for any run of white space.
    decimal : {".", ","}, optional
        The decimal mark.
    header : int, optional
        The line of the column names, counted from 1.
    names : list of str, optional
        Column names for a file that has none.
    text : list of str
        Columns of a delimited file or a sheet to keep as text although they hold numbers.

    Returns
    -------
    DataFrame
        Row names are the index, and nominal variables are text.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous, or a cell is wrong. The message says where.
    """
    options = Options(select, inverted, encoding, delimiter, decimal, header, names, text)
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
    return table


def _read(source: Source, options: Options) -> pd.DataFrame:
    start = read(source, 64)
    if start.startswith(b"PK\3\4"):
        return _from_zero(read_excel(read(source), options))
    if R_MAGIC.match(start):
        return _from_zero(read_r(read(source), options))
    if options.select is not None:
        raise ValueError("select= picks from a workbook or an R file, and this is neither")
    if start.startswith(b"PAR1\x15"):
        require("pyarrow", "parquet")
        with library_errors("Parquet file"), open_source(source) as stream:
            frame = pd.read_parquet(stream)
        return as_symbolic(frame, inverted=options.inverted, decimal=options.decimal)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("this is an .xls or a password-protected workbook: save it as .xlsx")
    utf8 = to_utf8(source, options.encoding)
    start = read(utf8, 4096).removeprefix(codecs.BOM_UTF8)
    if XML_MAGIC.match(start):
        # An XML file declares its own encoding.
        data, encoding = (read(utf8), "utf-8") if options.encoding else (read(source), None)
        return read_xml(data, encoding, options.inverted)
    if SDS_MAGIC.match(start):
        return read_sds(read(utf8).decode(), options.inverted)
    return _from_zero(read_sheet(utf8, options))


def _from_zero(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=True) if isinstance(table.index, pd.RangeIndex) else table
