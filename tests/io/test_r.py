import gzip
import struct

import numpy as np
import pandas as pd
import pytest

from symsom.table import Histogram, Modal

pytest.importorskip("rdata")


def integers(*values):
    return struct.pack(f">{len(values)}i", *values)


def characters(text):
    if text is None:
        return integers(9, -1)
    return integers(9 | 8 << 12, len(text.encode())) + text.encode()


def pairs(entries):
    """Serialise a pair list, as R does for attributes and for the objects of a file."""
    parts = [integers(2 | 1024, 1) + characters(tag) + value for tag, value in entries.items()]
    return b"".join(parts) + integers(254)


def r(values, **attributes):
    """Serialise a vector, a list of serialised objects or, for None, an S4 object."""
    if values is None:
        kind, body = 25, b""
    elif isinstance(values[0], bytes):
        kind, body = 19, b"".join(values)
    elif isinstance(values[0], str):
        kind, body = 16, b"".join(map(characters, values))
    else:
        kind, dtype = {int: (13, ">i4"), float: (14, ">f8"), complex: (15, ">c16")}[type(values[0])]
        body = np.array(values, dtype).tobytes()
    length = b"" if values is None else integers(len(values))
    tagged = {
        name.rstrip("_").replace("_", "."): value if isinstance(value, bytes) else r(value)
        for name, value in attributes.items()
    }
    flags = kind | 512 * bool(tagged)
    return integers(flags) + length + body + (pairs(tagged) if tagged else b"")


def rds(item):
    return b"X\n" + integers(2, 0x40000, 0x20300) + item


def rdata(**objects):
    return gzip.compress(b"RDX2\n" + rds(pairs(objects)))


NA = -(2**31)


def frame(columns, **attributes):
    defaults = {"class_": ["data.frame"], "row_names": [NA, -2]}
    return r(list(columns.values()), names=list(columns), **defaults | attributes)


def histogram(breaks):
    return r([r(breaks), r([0.25, 0.75])], names=["breaks", "props"])


def symbolic_table(breaks):
    modal = r([r(["u", "v"]), r([0.5, 0.5])], names=["var", "prop"])
    sets = [r(codes, levels=["p", "q"], class_=["factor"]) for codes in ([1, 2], [2])]
    columns = {
        "i": r([1 + 2j, 3 + 4j], class_=["symbolic_interval"]),
        "h": r([histogram(breaks), integers(254)], class_=["symbolic_histogram"]),
        "m": r([modal, modal], class_=["symbolic_modal"]),
        "s": r(sets, class_=["symbolic_set"]),
        "f": r([2, NA], levels=["1", "2"], class_=["factor"]),
    }
    return frame(columns, class_=["symbolic_tbl", "data.frame"], concept=["Zoë", "b"])


PLAIN = frame({"LB_x": r([" 1", "3"]), "UB_x": r([2, 4])})
INTERVALS = [pd.Interval(1.0, 2.0, "both"), pd.Interval(3.0, 4.0, "both")]
HISTOGRAM = Histogram([0, 1], [1, 3], [0.25, 0.75])


def test_symbolic_table_is_preferred_to_the_data_beside_it(read):
    table = read(rdata(raw=PLAIN, table=symbolic_table([0.0, 1, 3])))
    assert table.loc["Zoë"].tolist() == [
        INTERVALS[0],
        HISTOGRAM,
        Modal({"u": 0.5, "v": 0.5}),
        Modal({"p": 0.5, "q": 0.5}),
        "2",
    ]
    assert list(table.columns[table.loc["b"].isna()]) == ["h", "f"]


def test_inverted_breaks(read):
    content = rds(symbolic_table([0.0, 3, 1]))
    with pytest.raises(ValueError, match=r"row 'Zoë', variable 'h'.*inverted"):
        read(content)
    assert read(content, inverted="swap").loc["Zoë", "h"] == HISTOGRAM


@pytest.mark.parametrize(
    "item",
    [
        PLAIN,
        r([1.0, 3, 2, 4], dim=[2, 1, 2]),
        r(None, MidP=frame({"m": r([1.5, 3.5])}), LogR=frame({"r": r([0.0, 0])}), VarNames=["x"]),
        r(
            [frame({"$I": r(["$I", "$I"]), "x": r([1, 3]), "x.1": r([2, 4])})],
            names=["meta"],
            class_=["sym.data.table"],
        ),
        r([r(["a note"]), PLAIN], names=["note", "data"]),
        r([1.0, 3, 2, 4], dim=[2, 2, 1]),
        frame({"x": r([1.0, 3, 2, 4], dim=[2, 2])}),
    ],
    ids=["frame", "array", "IData", "sym.data.table", "list", "bounds second", "matrix column"],
)
def test_layouts_of_intervals(read, item):
    table = read(rds(item))
    assert table.shape == (2, 1)
    assert table.iloc[:, 0].to_dict() == dict(enumerate(INTERVALS))


def test_histogram_matrix_is_read_column_by_column(read):
    cells = [r(None, x=[0.0, 1, end], p=[0.0, 0.25, 1]) for end in (2, 3, 4, 5)]
    matrix = r(cells, dim=[2, 2], dimnames=[r(["a", "b"]), r(["x", "y"])])
    assert read(rdata(table=r(None, M=matrix))).loc["b", "x"] == HISTOGRAM


def test_choosing_an_object(read):
    content = rdata(first=PLAIN, second=frame({"y": r([1.0, 2])}), note=r(["text"]))
    assert list(read(content, select="second")) == ["y"]
    with pytest.raises(ValueError, match=r"\['first', 'second'\] as select="):
        read(content)
    with pytest.raises(ValueError, match="not among"):
        read(content, select="note")


def test_damaged_and_deeply_nested_files(read):
    content = rds(symbolic_table([0.0, 1, 3]))
    for cut in range(20, len(content), 37):
        with pytest.raises(ValueError, match="cannot read this R file"):
            read(content[:cut])
    with pytest.raises(ValueError, match="nested too deeply"):
        read(rds(integers(19, 1) * 100_000))
    with pytest.raises(ValueError, match="not laid out"):
        read(rds(r([r([1])], names=["other"], class_=["sym.data.table"])))


def test_the_order_of_the_numbers_shows_which_axis_holds_the_bounds(read):
    table = read(rds(r([5.0, 6, 1, 2], dim=[1, 2, 2])))
    assert table.map(str).to_numpy().tolist() == [["[5.0, 6.0]", "[1.0, 2.0]"]]


def test_the_class_of_symbolicda(read):
    def texts(**columns):
        return frame({name: r(list(cells)) for name, cells in columns.items()})

    parts = {
        "individuals": texts(label="ab"),
        "variables": texts(label="xsm", type=["IC", "MN", "NM"], details="111"),
        "detailsListNom": texts(details_no="11", label="pq"),
        "detailsListNomModif": texts(details_no="11", label="uv"),
        "indivIC": r([1.0, 3, 0, 0, 0, 0, 2, 4, 0, 0, 0, 0], dim=[2, 3, 2]),
        "indivN": texts(indiv="12", variable="22", value="21"),
        "indivNM": texts(indiv="11", variable="33", value="12", frequency="13"),
    }
    table = read(rds(r(list(parts.values()), names=list(parts), class_=["symbolic"])))
    assert table.loc["a"].tolist() == [INTERVALS[0], "q", Modal({"u": 1, "v": 3})]
    assert table.loc["b"].isna().tolist() == [False, False, True]
