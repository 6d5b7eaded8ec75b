import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from symsom.table import Modal

SDS = """\
SODAS = (
HEADER = (title = "a (test), with = signs", indiv_nb = 2),
RECTANGLE_MATRIX = (
  (( -1.5 : 2e+001 ), 7, 2, (1,2), (2(0.75
  ),1(0.25))),
  (NA, NU, 1, (2), NA)),
INDIVIDUALS = ((0, "AA00", "Crème, 17" (big)"), (1, "AA01", "")),
VARIABLES = (
  (1, inter_continue, "", "AB00", "size", 0, 0, -1.5, 20),
  (2, continue, "", "AC00", "size", 0, 0, 7, 7),
  (3, nominal, "", "AD00", "kind", 0, 0, 2, ((1,"AD01","1",0), (2,"AD02","2",0)), ordered),
  (4, mult_nominal, "", "AE00", "set", 0, 0, 2, ((1,"AE01","p",0), (2,"AE02","q",0))),
  (5, mult_nominal_Modif, "", "AF00", "mix", proba, 0, 0, 2, ((1,"","u",0), (2,"","v",0)))),
HIERARCHIE = ((3, 1, (1, 2)))
)
END
"""


def variable(label, kind, categories=""):
    listed = "".join(f"<list-nom><label>{category}</label></list-nom>" for category in categories)
    return f"<stvar><ident><label>{label}</label></ident><{kind}>{listed}</{kind}></stvar>"


XML = f"""\
<?xml version="1.0" encoding="ISO-8859-1"?>
<assofile>
<individus>
  <stindiv><name>AA00</name><label>Crème, 17&quot; (big)</label></stindiv>
  <stindiv><name>AA01</name></stindiv>
</individus>
<variables>
  {variable("size", "inter-cont")}{variable("size", "continue")}{variable("kind", "nominal", "12")}
  {variable("set", "mult_nominal", "pq")}{variable("mix", "mult_nominal_Modif", "uv")}
</variables>
<rules_gen><val><val_conti>0</val_conti></val></rules_gen>
<indiv_mat><ligmat>
  <valmat><val_interv><pmin>-1.5</pmin><pmax>20</pmax></val_interv></valmat>
  <valmat><val_conti>7</val_conti></valmat><valmat><val_nomina>2</val_nomina></valmat>
  <valmat><val_modal>1</val_modal><val_modal>2</val_modal></valmat>
  <valmat><val_list_modal><no_moda>2</no_moda><frequency>0.75</frequency></val_list_modal>
  <val_list_modal><no_moda>1</no_moda><frequency>0.25</frequency></val_list_modal></valmat>
</ligmat><ligmat>
  <valmat><NA>NA</NA></valmat><valmat><NU>NU</NU></valmat>
  <valmat><val_nomina>1</val_nomina></valmat><valmat><val_modal>2</val_modal></valmat><valmat/>
</ligmat></indiv_mat>
</assofile>
"""


@pytest.mark.filterwarnings("ignore:.*cp1252")
def test_both_syntaxes_give_the_same_table(read):
    table = read(SDS.encode("latin-1"))
    assert list(table.index) == ['Crème, 17" (big)', "AA01"]
    assert table.iloc[0].to_dict() == {
        "size": pd.Interval(-1.5, 20.0, "both"),
        "size (2)": 7,
        "kind": "2",
        "set": Modal({"p": 0.5, "q": 0.5}),
        "mix": Modal({"u": 0.25, "v": 0.75}),
    }
    assert table.iloc[1].isna().tolist() == [True, True, False, False, True]
    assert_frame_equal(read(XML.encode("latin-1")), table)
    assert_frame_equal(read(XML, encoding="utf-8"), table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SDS[:300], "cut short"),
        (SDS.replace("INDIVIDUALS", "PEOPLE"), "no section INDIVIDUALS"),
        (SDS.replace("NA, NU,", "NA,"), "row 'AA01' has 4 cells, not 5"),
        (SDS.replace("NU, 1,", "NU, 3,"), "row 'AA01', variable 'kind': there is no category"),
        (SDS.replace("(NA,", "((2:1),"), "inverted .* row 'AA01', variable 'size'"),
        (SDS.replace("NU", "(1:2)"), "row 'AA01', .* does not suit"),
        ("SODAS = " + "(" * 100_000, "nested more than 64"),
        ("<assofile>" + "<a>" * 100_000, "nested more than 64"),
        ('<!DOCTYPE a [<!ENTITY e "text">]><assofile>&e;</assofile>', "entities are not expanded"),
        ('<?xml version="1.0"?><html/>', "not a SODAS file"),
        (XML[:300], "damaged"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@settings(max_examples=100)
@pytest.mark.parametrize("text", [SDS, XML], ids=["sds", "xml"])
@given(data=st.data())
def test_mangled_text(check_mangled, text, data):
    check_mangled(text, data)
