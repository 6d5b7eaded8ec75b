"""Read a symbolic table from a file, whose format is told by its first bytes."""

import io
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
from .source import decompress, library_errors, to_utf8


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
        table = _read(decompress(Path(path).expanduser().read_bytes()), options)
        if table.empty:
            raise ValueError(f"the table has no {'variables' if len(table) else 'rows'}")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error.__cause__
    return table


def _read(data: bytes, options: Options) -> pd.DataFrame:
    if data.startswith(b"PK\3\4"):
        return _from_zero(read_excel(data, options))
    if R_MAGIC.match(data):
        return _from_zero(read_r(data, options))
    if options.select is not None:
        raise ValueError("select= picks from a workbook or an R file, and this is neither")
    if data.startswith(b"PAR1\x15"):
        require("pyarrow", "parquet")
        with library_errors("Parquet file"):
            frame = pd.read_parquet(io.BytesIO(data))
        return as_symbolic(frame, inverted=options.inverted, decimal=options.decimal)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("this is an .xls or a password-protected workbook: save it as .xlsx")
    utf8 = to_utf8(data, options.encoding)
    if XML_MAGIC.match(utf8):
        return read_xml(data, options.encoding, options.inverted)
    if SDS_MAGIC.match(utf8):
        return read_sds(utf8.decode(), options.inverted)
    return _from_zero(read_sheet(utf8, options))


def _from_zero(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=True) if isinstance(table.index, pd.RangeIndex) else table
