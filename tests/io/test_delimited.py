import gzip
import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from symsom.table import Histogram, Modal

CLEAN = """\
name,class,x_min,x_max,weight
Citroën,1,-1.5,2,1200.5
NA,2,3,4000.25,7
São Paulo,1,5,5,8
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
BRACKETS = """\
name,class,x,weight
Citroën,1,"[-1.5, 2]",1200.5
NA,2,"[3, 4000.25]",7
São Paulo,1,"[5, 5]",8
"""
EXPECTED = pd.DataFrame(
    {
        "class": ["1", "2", "1"],
        "x": pd.arrays.IntervalArray.from_arrays([-1.5, 3, 5], [2, 4000.25, 5], "both"),
        "weight": [1200.5, 7, 8],
    },
    index=pd.Index(["Citroën", "NA", "São Paulo"], name="name"),
)
SAVED_AS = {
    "clean": CLEAN,
    "brackets": BRACKETS,
    "unquoted brackets": BRACKETS.replace('"', ""),
    "bare cells": BRACKETS.replace("[", "").replace("]", "").replace(", ", ","),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("4000", "4.000").replace("1200", "1\xa0200"),
    "thousands commas": CLEAN.replace("4000.25", '"4,000.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "spaces": CLEAN.replace("São Paulo", '"São Paulo"').replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Cars, as sold in 2020\nYear,2020\n\n" + CLEAN,
    "title with numbers": "Cars of 2019 to 2020 in 12 cities, 3 regions\n" + SEMICOLONS,
    "unquoted semicolons": BRACKETS.replace('"', "").replace(",", ";").replace(".", ","),
    "padded title": "sep=;\nCars;;;;\n;;;;\n" + SEMICOLONS,
    "group header": ",,size,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\nNA", "\n\n  \n,,,,\nNA") + ",,,,\n\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,,6.5,4007.25,1215.5\n",
    "typographic": CLEAN.replace("-", "−").replace("ë", "e\u0308").replace("o P", "o\xa0P"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.filterwarnings("ignore:.*(cp1252|Total)")
@pytest.mark.parametrize("variant", SAVED_AS)
def test_files_as_people_save_them(read, variant):
    assert_frame_equal(read(SAVED_AS[variant]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("name,x_min,x_max\n", "no rows"),
        (CLEAN + "Fiat,1,2,3\n", "line 5 .* has 4 fields where 5"),
        (CLEAN + "Fiat,1,2,3,4,5\n", "line 5 .* has 6 fields where 5"),
        (CLEAN + "a,1,2,3,4\n" * 300 + '"b,c",1,2,3', "line 305 .* has 4 fields"),
        (CLEAN + "a,1,2,3,4\n" * 300 + "b,1,2,3,4,5", "line 305 .* has 6 fields"),
        (CLEAN + "a,1,2,3,4\n" * 300 + "b,1,2,x,4", "row 'b', variable 'x_max': 'x' is not"),
        (CLEAN + "a,1,2,3,4\n" * 300 + '"b,1,2,3,4', "quotation mark is not closed"),
        (CLEAN.replace("4000.25", "#DIV/0!"), "row 'NA', variable 'x_max'"),
        (CLEAN.replace("x_min,x_max", "x,x").replace("weight", "x"), "several .* named 'x'"),
        ("x_min,x_max\n1,2\n4,3\n6,5\n", r"row 2, variable 'x'.*row 3, variable 'x'.*\"swap\""),
        (b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ("x_min;x_max\n1.200;3.400\n", {"decimal": ","}, "[1200.0, 3400.0]"),
        ('x_min,x_max\n"1,200","3,400"\n', {"decimal": "."}, "[1200.0, 3400.0]"),
        ('x,y\n"1,5",2\n"2,7",3\n', {"decimal": "."}, "[1.0, 5.0]"),
        ('x,y\n"1,5",2\n"2,7",3\n', {"decimal": ","}, "1.5"),
        ("1,20\n2,30\n", {"names": ["x_min", "x_max"]}, "[1.0, 20.0]"),
        ("2019,2020\n5,3\n", {"header": 1}, "5"),
        ("x,y\n1,2\n3,4\n3a,5\n", {"text": ["x"]}, "1"),
        ("class,y\n眼舌表ギゥガイ,1\n".encode("cp932"), {"encoding": "cp932"}, "眼舌表ギゥガイ"),
        ("x_min:x_max\n1:2\n", {"delimiter": ":"}, "[1.0, 2.0]"),
    ],
)
def test_an_ambiguous_file_names_the_argument_that_settles_it(read, content, options, first):
    if "delimiter" not in options:
        with pytest.raises(ValueError, match=f"{next(iter(options))}="):
            read(content)
    assert str(read(content, **options).iloc[0, 0]) == first


@pytest.mark.parametrize(
    "options",
    [{"decimal": ";"}, {"header": 0}, {"text": "x"}, {"delimiter": "::"}, {"encoding": "none"}],
)
def test_bad_arguments(read, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(CLEAN, **options)


@pytest.mark.filterwarnings("ignore:.*Total")
@pytest.mark.parametrize(
    ("content", "index"),
    [
        ("city,x\nOslo,1\nRome,2\n", ["Oslo", "Rome"]),
        ('"x" "y"\n"a" 1 2\n"b" 3 4\n', ["a", "b"]),
        (",x\n7,1\n9,2\n", [7, 9]),
        ("id,x\n007,1\n008,2\n", ["007", "008"]),
        ("x,Name\n1,a\n2,a\n", ["a", "a"]),
        ("kind,x\na,1\na,2\n", [0, 1]),
        ("class,x\na,1\nb,2\n", [0, 1]),
        ('city,2019,2020\nOslo,"[1, 2]","[3, 4]"\nRome,"[1, 2]","[3, 4]"\n', ["Oslo", "Rome"]),
        ("name,x\nShell,1\nBP,2\nTotal,9\n", ["Shell", "BP", "Total"]),
    ],
)
def test_row_names(read, content, index):
    assert list(read(content).index) == index


@pytest.mark.parametrize(
    "content",
    [
        ",Jan,,Feb,\nname,min,max,min,max\na,1,2,3.5,4\n",
        "name,Jan,Jan,Feb,Feb\n,Low,High,Low,High\na,1,2,3.5,4\n",
        "name\tJan\tFeb\na\t1,2\t3.5,4\n",
    ],
    ids=["merged cells", "repeated cells", "a cell like a decimal comma"],
)
def test_two_intervals(read, content):
    assert read(content).loc["a"].map(str).to_dict() == {"Jan": "[1.0, 2.0]", "Feb": "[3.5, 4.0]"}


def test_a_file_without_a_header(read):
    table = read("1,4, 10,20, 1\n5,6, 25,30, 2\n")
    assert table.map(str).to_numpy().tolist()[1] == ["[5.0, 6.0]", "[25.0, 30.0]", "2"]
    assert list(table) == ["X1", "X2", "class"]


def test_the_table_can_be_edited(read):
    for content in (CLEAN, BRACKETS):
        table = read(content)
        table.iloc[0, 1:] = [pd.Interval(0.0, 1.0, "both"), 3.0]
        assert table.iloc[0].map(str).tolist() == ["1", "[0.0, 1.0]", "3.0"]


@pytest.mark.filterwarnings("ignore:.*cp1252")
def test_a_large_file_keeps_late_accents_and_codes(read):
    lines = [f"row{k},a,{k}.25,{k}.5\n" for k in range(1000)] + ["r,007,1.25,2.5\n"] * 50_000
    table = read(("name,code,x_min,x_max\n" + "".join(lines) + "Zoë,7,1,2\n").encode("cp1252"))
    assert table.index[-1] == "Zoë"
    assert table["code"].value_counts().to_dict() == {"007": 50_000, "a": 1000, "7": 1}


def test_reading_does_not_need_pyarrow(tmp_path):
    (tmp_path / "a.csv").write_text(BRACKETS, encoding="utf-8")
    script = (
        "import sys; sys.modules['pyarrow'] = None; from symsom.io import read_table;"
        "print(read_table('a.csv')['x'].iloc[1])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.strip() == "[3.0, 4000.25]"


def test_a_compressed_file_has_a_limit(read):
    with pytest.raises(ValueError, match="expands past its limit"):
        read(gzip.compress(bytes(2**22)) * 65)


LONG = """\
name,variable,lower,upper,weight,class
a,age,10,30,3,x
b,age,0,5,1,y
a,age,0,10,1,x
a,size,2,2,1,x
"""


def test_histograms_in_long_form(read):
    table = read(LONG)
    assert list(table) == ["class", "age", "size"]
    assert table.loc["a", "age"] == Histogram([0, 10], [10, 30], [0.25, 0.75])
    assert table["size"].isna().tolist() == [False, True]
    assert table["class"].tolist() == ["x", "y"]
    with pytest.raises(ValueError, match="'age' is also spelled 'Age'"):
        read(LONG.replace("a,age,0", "a,Age,0"))
    with pytest.raises(ValueError, match=r"row 'a', variable 'age'.*overlaps"):
        read(LONG.replace("0,10,1", "0,11,1"))


@pytest.mark.parametrize("second", ["a,Age", "A,age"])
def test_a_lone_row_or_variable_is_not_split_by_its_spelling(read, second):
    start = "name,variable,lower,upper,weight\na,age,0,10,0.5\n"
    with pytest.raises(ValueError, match="is also spelled"):
        read(f"{start}{second},10,20,0.5\n")
    assert read(f"{start}{second},5,20,0.5\n").size == 2  # bins that overlap are not one histogram


@pytest.mark.parametrize("line", ['z, "a, b", 1, 2', 'z, "a", 1, 2', 'z,a, "1",2', "z,a, NA, NA"])
def test_spaces_that_begin_late_are_skipped_too(read, line):
    start = "name,kind,x_min,x_max,y\n" + "".join(f"row{k},a,1,2,3\n" for k in range(500))
    clean = re.sub(r'(?<!"a), ', ",", line)
    assert_frame_equal(read(f"{start}{line},3\n , , , , \n"), read(f"{start}{clean},3\n,,,,\n"))
    assert_frame_equal(read(f"{start}{line},3\n"), read(f"{start}{clean},3\n"))


def test_a_wide_file_reads_as_a_narrow_one(read):
    names = [f"x{k}_{bound}" for k in range(300) for bound in ("min", "max")]
    lines = [f"row{k}," + ",".join(["1.5", "2.5"] * 300) for k in range(40)]
    lines[-1] = lines[-1].replace("1.5,2.5", "NA,?", 1)
    table = read("\n".join(["A title", "name," + ",".join(names), *lines]))
    assert table.shape == (40, 300)
    assert table.isna().sum().tolist() == [1] + [0] * 299
    assert str(table.loc["row39", "x299"]) == "[1.5, 2.5]"


@pytest.mark.parametrize("length", [1, 60, 200])
def test_quoted_delimiters_do_not_hide_a_short_line(read, length):
    whole = "name,x,y\n" + "".join(f'"{"n" * length}{k}",{k},\n' for k in range(150))
    assert read(f'{whole}"{"n" * length},z",1,2\n').shape == (151, 2)
    with pytest.raises(ValueError, match=r"line 152 .* has 2 fields"):
        read(f'{whole}"{"n" * length},z",1\n')


def test_a_summary_is_not_taken_for_histograms(read):
    table = read("site,variable,min,max,count\na,t,1,2,30\nb,t,3,4,40\n")
    assert table["count"].tolist() == [30, 40]


RSDA = """\
$C;c;$I;i.min;i.max;$H;h;[0 : 1];[1 : 3];$M;m;u;v;$S;s;p;q;$S;kind;big;small;$s;old;E1;E2
one;$C;1.234;$I;1;2;$H;2;0.25;0.75;$M;2;1;0;$S;2;1;1;$S;2;0;1;$s;2;e;4
two;$C;NA;$I;3;4;$H;2;NA;NA;$M;2;0.5;0.5;$S;2;0;1;$S;2;1;0;$s;2;f;5
"""


@pytest.mark.parametrize("content", [RSDA, ";" + RSDA, "A title\n" + RSDA.replace(";", "|")])
def test_rsda(read, content):
    table = read(content)
    assert list(table) == ["c", "i", "h", "m", "s", "kind", "old"]
    assert table.loc["one"].tolist() == [
        1.234,
        pd.Interval(1.0, 2.0, "both"),
        Histogram([0, 1], [1, 3], [0.25, 0.75]),
        Modal({"u": 1, "v": 0}),
        Modal({"p": 0.5, "q": 0.5}),
        "small",
        Modal({"e": 0.5, "4": 0.5, "f": 0, "5": 0}),
    ]
    assert list(table.columns[table.loc["two"].isna()]) == ["c", "h"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("$I;3;4", "$C;3;4", r"row 'two', variable 'i': the marker \$I"),
        ("$M;2;1;0", "$M;3;1;0", "row 'one', variable 'm': the count"),
        ("$I;i.min", "$C;i.min", r"the marker \$C does not fit"),
    ],
)
def test_rsda_faults(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(RSDA.replace(old, new))


DISTRIBUTIONS = "Title\nname,h,m\n" + 'a,"{[0, 1), 1; [1, 2), 3}","{u, 1; v, 2}"\n' * 2


@settings(max_examples=60)
@pytest.mark.parametrize(
    "text",
    [SEMICOLONS, BRACKETS, DISTRIBUTIONS, LONG, RSDA, "1 2 5 6\n2 3 6 7\n"],
    ids=["pairs", "brackets", "distributions", "long", "rsda", "headerless"],
)
@given(data=st.data())
def test_mangled_text(check_mangled, text, data):
    check_mangled(text, data)


def test_workbook(read):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Notes", "The cars are on the next sheet"])
    sheet = book.create_sheet("cars")
    for row in [["Cars"], [], ["name", "class", "x_min", "x_max", "weight"]]:
        sheet.append([None, *row])
    sheet.append([None, "Citroën", 1, -1.5, 2, "1200.5"])
    sheet.append([None, "NA", 2, 3, 4000.25, 7])
    sheet.append([])
    sheet.append([None, "São Paulo", 1, 5, 5, 8])
    other = book.create_sheet("other")
    other.append(["x"])
    other.append(["[1, 2]"])
    stream = io.BytesIO()
    book.save(stream)
    content = stream.getvalue()

    assert_frame_equal(read(content), EXPECTED)
    assert np.asarray(read(content, select="other")["x"].array.right) == [2]
    with pytest.raises(ValueError, match="not among its sheets"):
        read(content, select="missing")
    with pytest.raises(ValueError, match="cannot read this workbook"):
        read(content[:-100])
