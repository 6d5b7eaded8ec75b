"""Files that could be read in two ways give the right table, a warning or an error."""

import csv
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from symsom.table import Histogram, Modal, as_symbolic

pytestmark = pytest.mark.filterwarnings("error")


def shown(table):
    return table.map(str).to_numpy().tolist()


def lines(pattern, count=300):
    return "".join(pattern.format(k=k) for k in range(count))


@pytest.mark.parametrize("delimiter", ";\t")
@pytest.mark.parametrize(
    "rows",
    [
        lines("r{k};1.200;3\n") + "z;1,5;3\n",
        lines("r{k};1.200;3\n") + "z;1.300;7,5\n" + lines("s{k};1.200;3\n"),
        lines("r{k};1.200;[1 : 2]\n") + "z;1.300;[1,5 : 2]\n" + lines("s{k};1.200;[1 : 2]\n"),
        lines("r{k};[1.200 : 3.400];3\n") + "z;[1,5 : 2];3\n",
        "r0;[1.200 : 3.400];7,5\nr1;[1.200 : 3.400];2\n",
        "r0;1.200;7,5\nr1;1.300;2\n",
    ],
    ids=["same column", "other column", "late cell", "cells", "cells and numbers", "short"],
)
def test_a_decimal_comma_anywhere_makes_points_thousands(read, rows, delimiter):
    table = read(f"name;x;y\n{rows}".replace(";", delimiter))
    assert str(table.iloc[0, 0]) in ("1200.0", "[1200.0, 3400.0]")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name\tx\ty\tz\na\t1.200\t7,5\t0.5\nb\t1.300\t2\t1\n", "row 'a', variable 'x'.*decimal="),
        ("name;x\n" + lines("r{k};3\n") + "z;1.200\n", "row 'z', variable 'x'.*decimal="),
        ("name;x\na;1,5\nb;2,5\nc;1.5\n", "row 'c', variable 'x'.*decimal mark ','"),
        ('name,h\na,"{[0, 10), 1,250; [10, 30), 750}"\n', "row 'a', variable 'h'.*decimal="),
        ('name,h\na,"{[0, 9), 1}"\nb,"{[0, 10), 1; 10+, 2}"\n', r"row 'b', variable 'h'.*'10\+'"),
        ('name,h\na,"{[0, 9), 1}"\nb,"{[10, 3O), 2}"\n', r"row 'b', variable 'h'.*3O"),
        ('name,m\na,"{red, 0.5, blue, 0.5}"\n', "row 'a', variable 'm'.*semicolon"),
        ("$H;h;[0 : 1];1+\na;$H;2;1;1\n", r"variable 'h'.*'1\+'"),
        ("country,2019,2020\nA,1,5\nB,2,6\nC,4,9\n", "header="),
        ("site,0.05,0.95\nA,0.1,5\nB,0.2,6\n", "header="),
        ("3\n#n a b c\n1 2 3 u\n4 5 6 v\n", "has 4 fields where 3"),
        (b"MATLAB 5.0 MAT-file, Platform: \xff\x81", "MATLAB.*not read"),
        (b"PK\3\4" + bytes(26) + b"mimetypeapplication/vnd.oasis.open", "OpenDocument.*not read"),
        ("name,m\n" + lines('r{k},"{{c{k}, 1}}"\n', 24_000), "'m' has 24,000 categories"),
    ],
    ids=lambda value: "" if len(value) > 45 else None,
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_shares_with_commas(read):
    table = read('name,m\na,"{red, 0,5; blue, 0,25; green, 0,25}"\nb,"{Paris, 75, 1}"\n')
    assert table["m"].tolist() == [
        Modal({"red": 0.5, "blue": 0.25, "green": 0.25}),
        Modal({"Paris, 75": 1}),
    ]
    table = read('name,h\na,"{[0, 10), 1,250; [10, 30), 750}"\n', decimal=".")
    assert table.loc["a", "h"] == Histogram([0, 10], [10, 30], [1250, 750])
    table = read("name\th\na\t{[0; 0,5), 0,25; [0,5; 1), 0,75}\n")
    assert table.loc["a", "h"] == Histogram([0, 0.5], [0.5, 1], [1, 3])


@pytest.mark.parametrize("names", [None, ["name", "a_min", "a_max", "b_min", "b_max"]])
@pytest.mark.parametrize("gap", ["", "NA"])
def test_rows_with_gaps_are_no_titles_or_headers(read, names, gap):
    content = f"A,1,2,{gap},{gap}\nB,{gap},{gap},11,25\nC,2,5,10,20\nD,1,3,22,30\n"
    table = read(content, names=names)
    assert list(table.index) == list("ABCD")
    assert shown(table)[:2] == [["[1.0, 2.0]", "nan"], ["nan", "[11.0, 25.0]"]]


def test_a_row_of_words_and_gaps_is_no_header(read):
    assert len(read("A,u,v,,\nB,u,v,11,25\n", names=["name", "p", "q", "x_min", "x_max"])) == 2


def test_a_line_of_missing_values_is_a_row(read):
    assert read("x,y\n1,2\nNA,NA\n,\n3,4\n")["x"].fillna(0).tolist() == [1, 0, 3]


@pytest.mark.parametrize(
    ("content", "message", "shape"),
    [
        ("name,a,b\nShell,1,2\nBP,2,3\nTotal,3,5\n", "'Total'.*left out", (2, 2)),
        ("name,a\nA,1\nB,2\nTotal,2\n", "'Total', is kept", (3, 1)),
        ("class,x\nsaloon,1\nSaloon.,2\n", r"both \['saloon', 'Saloon.'\]", (2, 2)),
        ("My data\nA,1,5,2,3\nB,5,6,3,4\n", "'My data'.*titles", (2, 2)),
        ("name,x\nŁódź,1\n".encode("cp1250"), "cp1252.*encoding=", (1, 1)),
        ("name,customer\n" + lines("r{k},1{k:03}\n", 9), "'customer' looks like an id", (9, 1)),
    ],
    ids=["totals", "other totals", "spellings", "title", "code page", "counter"],
)
def test_doubtful_readings_are_said(read, content, message, shape):
    with pytest.warns(UserWarning, match=message):
        assert read(content).shape == shape


def test_a_protected_total_is_a_row(read):
    assert read("name,a\nShell,1\nBP,2\n'Total,3\n").index[-1] == "Total"


@pytest.mark.parametrize("title", ["id", "Customer No", "customerId", "ID_client", "zip", "#"])
def test_identifiers_are_not_numbers(read, title):
    table = read(f"{title},name,a_min,a_max\n1001,u,1,2\n1002,v,3,4\n")
    assert table[title].tolist() == ["1001", "1002"]
    table = read(f"{title},a_min,a_max\n1002,1,2\n1001,3,4\n")
    assert (list(table), list(table.index)) == (["a"], [1002, 1001])


@pytest.mark.parametrize("title", ["acid", "Number of rooms", "price index", "casino"])
def test_quantities_are_not_identifiers(read, title):
    assert read(f"{title},x\n1,1\n2,3\n")[title].tolist() == [1, 2]


@pytest.mark.parametrize("others", ["a", "007"])
def test_a_late_leading_zero_makes_a_column_text(read, others):
    start = lines(f"{others},7,{{k}}\n", 150)
    table = read(f"kind,n,place\n{start}{others},7,01234\n{start}")
    assert table["place"].iloc[[1, 150]].tolist() == ["1", "01234"]
    assert table["n"].dtype == np.int64


@pytest.mark.parametrize(
    "cells",
    [("$10.50", "$11"), ("10 kg", "12 kg"), ("5%", "7%"), ("1-2 kg", "3-4 kg"), ("<5", "7")],
)
def test_a_first_column_of_quantities_stays_a_variable(read, cells):
    table = read("x,y\n{},1\n{},2\n".format(*cells))
    assert table["x"].tolist() == list(cells)


@pytest.mark.parametrize(
    "cells", [("2020-01-05", "2020-01-06"), ("2019-20", "2020-21"), ("1/2/2020", "1/3/2020")]
)
def test_a_first_column_of_dates_names_the_rows(read, cells):
    assert tuple(read("when,y\n{},1\n{},2\n".format(*cells)).index) == cells


@pytest.mark.parametrize("between", ["-", " - ", " to ", "–"])
def test_ranges_are_intervals(read, between):
    table = read(f"x,y\n10{between}20,1\n-5{between}40.5,2\nNA,3\n")
    assert table["x"].map(str).tolist() == ["[10.0, 20.0]", "[-5.0, 40.5]", "nan"]


@pytest.mark.parametrize(
    "cells",
    [
        ["10-20", "3-15"],
        ["2019-2020"],
        ["2020-01"],
        ["020-7946"],
        ["1-2", "30-1"],
        ["18-24", "65+"],
    ],
)
def test_dates_codes_and_scores_are_no_ranges(cells):
    frame = pd.DataFrame({"x": cells})
    assert as_symbolic(frame) is frame


def test_text_and_classes_keep_their_ranges(read):
    table = read("name,class,age\na,18-24,18-24\nb,25-34,25-34\n", text=["age"])
    assert shown(table) == [["18-24"] * 2, ["25-34"] * 2]


def test_long_form_with_numbered_lines(read):
    long = pd.DataFrame(
        {"name": list("aab"), "variable": "v", "lower": [0, 1, 0], "upper": [1, 2, 5]}
    )
    long["weight"] = 0.5
    assert_frame_equal(read(long.to_csv()), read(long.to_csv(index=False)))
    assert list(read(long.to_csv()).index) == ["a", "b"]


@pytest.mark.parametrize("format", ["csv", "excel"])
@pytest.mark.parametrize("keys", [["g"], ["n"], ["g", "n"]])
@pytest.mark.parametrize("variables", [["x"], ["x", "y"]])
@pytest.mark.parametrize("statistics", [["min", "max"], ["min", "max", "mean"]])
def test_a_saved_groupby(read, format, keys, variables, statistics):
    records = pd.DataFrame({"g": list("aaabb"), "n": [5, 5, 7, 7, 7], "x": [1.5, 2, 3, 4, 9]})
    summary = records.assign(y=records["x"] * 3).groupby(keys)[variables].agg(statistics)
    if format == "excel":
        pytest.importorskip("openpyxl")
    getattr(summary, f"to_{format}")(stream := io.BytesIO())
    assert_frame_equal(read(stream.getvalue()), as_symbolic(summary), check_dtype=False)


@pytest.mark.parametrize(
    "content",
    [
        '"x_min" "x_max"\n"1" 1 2\n"2" 3 4\n',
        "2\n#n x_min x_max\n1 2\n3 4\n",
        "# x_min x_max\n1 2\n3 4\n",
        "# x_min,x_max\n1,2\n3,4\n",
        "% 2\n% 3\n% 9\t1\t1\n% Key\tx_min\tx_max\n1\t1\t2\n2\t3\t4\n",
    ],
    ids=["R", "SOM_PAK", "NumPy", "NumPy with commas", "ESOM"],
)
def test_headers_of_other_programs(read, content):
    table = read(content)
    assert (list(table), shown(table)) == (["x"], [["[1.0, 2.0]"], ["[3.0, 4.0]"]])


def test_centres_ranges_and_half_missing_intervals(read):
    table = read("x_c,x_r,y_min,y_max\n5,2,1,\n", center_range=("c", "r"), half_missing="missing")
    assert shown(table) == [["[4.0, 6.0]", "nan"]]
    with pytest.raises(ValueError, match="marks no pair"):
        read("x_c,x_r\n5,2\n", center_range=("mid", "width"))


def test_a_long_cell_changes_no_limit_of_the_process(read):
    limit, bins = csv.field_size_limit(), lines("[{k}, {k}.5), 1; ", 10_000)
    assert len(read(f'name,h\na,"{{{bins}}}"\n').iloc[0, 0].shares) == 10_000
    assert csv.field_size_limit() == limit == 2**17


@pytest.fixture
def sheet():
    return pytest.importorskip("openpyxl").Workbook().active


def saved(sheet, *rows):
    for row in rows:
        sheet.append(row)
    sheet.parent.save(stream := io.BytesIO())
    return stream.getvalue()


def test_typed_cells_keep_their_values(read, sheet):
    days = pd.date_range("2020-01-01", periods=3, name="day")
    rows = zip(days, [1.125, 2.125, 3], [1.125, "3,5", None], [True, None, False], strict=True)
    table = read(saved(sheet, ["day", "x", "y", "flag"], *rows))
    assert shown(table[:2]) == [["1.125", "1.125", "True"], ["2.125", "3.5", "<NA>"]]
    assert table.index.tolist() == days.tolist()


def test_merged_and_merely_formatted_cells(read, sheet):
    saved(sheet, ["Cars"], ["name", "class", "x"], ["a", 1, 5], ["b", None, 6], ["c", None, 7])
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("B3:B4")
    sheet["XFD1"].style = sheet["A1000000"].style = "Title"
    assert shown(read(saved(sheet))) == [["1", "5"], ["1", "6"], ["nan", "7"]]


def test_formulas_need_saved_results(read, sheet):
    content = saved(sheet, ["name", "x", "y"], ["a", 1, 2], ["b", 1, "=B3+1"])
    with pytest.raises(ValueError, match="C3 has no saved result"):
        read(content)

    def with_result(result):
        stream = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream, "w") as new:
            for name in old.namelist():
                new.writestr(
                    name, re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % result, old.read(name))
                )
        return stream.getvalue()

    assert read(with_result(2)).loc["b", "y"] == 2
    with pytest.raises(ValueError, match="C3 has no saved result"):
        read(with_result(0))  # as XlsxWriter saves it


def test_other_sheets_with_tables_are_named(read, sheet):
    rows = ["name", "x", "y"], ["a", 1, 2]
    saved(sheet, *rows)
    with pytest.warns(UserWarning, match=r"\['2021'\], pass select="):
        read(saved(sheet.parent.create_sheet("2021"), *rows))
