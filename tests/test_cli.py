import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import symsom
from symsom.cli import main
from symsom.cli.groups import commonest
from symsom.datasets import make_intervals

TABLES = {"assignments.csv", "groups.csv", "prototypes.csv", "weights.csv", "model.symsom"}
FIT = "fit in.csv --label kind --out out --no-report"


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = make_intervals(60, 3, 3, random_state=0)
    table = data.data.assign(kind=np.array(["ash", "birch", "cedar"])[data.target])
    table.index = pd.Index([f"tree {i}" for i in range(60)], name="name")
    symsom.write_table(table, "in.csv")
    return table


@pytest.fixture
def run(capsys):
    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_help_loads_no_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "symsom", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "--label" in done.stdout
    assert "symsom.cli" in done.stderr
    assert not any(name in done.stderr for name in ("pandas", "sklearn", "numpy"))


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("", symsom.SOM()),
        (
            "--grid 2x3 --lattice hexagonal --toroidal --epochs 4 --radius 2 1 --weighting none",
            symsom.SOM(
                symsom.Grid(2, 3, lattice="hexagonal", toroidal=True),
                n_epochs=4,
                radius=(2, 1),
                weighting=None,
            ),
        ),
        (
            "--method hard --clusters 3 --distance hausdorff --no-scale --weight-by component",
            symsom.KMeans(3, distance="hausdorff", scale=False, weight_by="component"),
        ),
        ("--method fuzzy --groups 3 --fuzzifier 1.5", symsom.FuzzyCMeans(3, fuzzifier=1.5)),
        (
            "--groups 4 --weight x0=0 --weight x1=2.5",
            symsom.SOM(n_groups=4, feature_weights={"x0": 0, "x1": 2.5}),
        ),
    ],
)
def test_fit_and_predict_match_the_library(table, run, tmp_path, options, model):
    model.set_params(random_state=0).fit(table.drop(columns="kind"))
    status, printed, errors = run(f"{FIT} {options}")
    assert (status, errors) == (0, "")
    assert "ced" in printed
    assert "corrected Rand" in printed
    assert {path.name for path in (tmp_path / "out").iterdir()} == TABLES
    written = symsom.read_table("out/assignments.csv")
    np.testing.assert_array_equal(written["unit"], model.labels_)
    np.testing.assert_array_equal(written["group"], getattr(model, "groups_", model.labels_))
    np.testing.assert_allclose(written["score"], model.score_samples(table.drop(columns="kind")))
    pd.testing.assert_series_equal(written["class"], table["kind"], check_names=False)
    pd.testing.assert_frame_equal(symsom.read_table("out/prototypes.csv"), model.prototypes_)
    np.testing.assert_allclose(symsom.read_table("out/weights.csv"), model.weights_)
    if hasattr(model, "memberships_"):
        np.testing.assert_allclose(written.filter(like="membership"), model.memberships_)

    assert run("predict out/model.symsom in.csv --out new.csv")[0] == 0
    pd.testing.assert_frame_equal(symsom.read_table("new.csv"), written.drop(columns="class"))
    assert run("predict out/model.symsom in.csv")[1] == (tmp_path / "new.csv").read_text()


def test_a_category_of_digits_stays_text_in_a_new_file(table, run, tmp_path):
    (tmp_path / "a.csv").write_text("v,code\n" + "1,1\n1,2\n1,x\n" * 3)
    (tmp_path / "b.csv").write_text("v,code\n1,1\n1,2\n")
    line = "fit a.csv --text code --category code --method hard --clusters 3 --out out --no-report"
    assert run(line)[0] == 0
    found = pd.read_csv(io.StringIO(run("predict out/model.symsom b.csv")[1]))["unit"]
    assert found.tolist() == symsom.load("out/model.symsom").labels_[:2].tolist()


def test_convert(table, run):
    assert run("convert in.csv rsda.csv --format rsda")[0] == 0
    assert run("convert rsda.csv back.tsv")[0] == 0
    pd.testing.assert_frame_equal(symsom.read_table("back.tsv"), table, check_names=False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("fit absent.csv --out new/deep", "absent.csv: No such file"),
        ("fit in.csv --out new", "['kind']: name each with --label"),
        ("fit in.csv --out new --label sort", "'sort' is not among the columns"),
        ("fit in.csv --out in.csv", "is a file"),
        ("fit out/weights.csv --out out", "would replace the input"),
        (f"{FIT} --grid 5", "ROWSxCOLUMNS"),
        (f"{FIT} --clusters 3", "--clusters needs --method hard or fuzzy"),
        (f"{FIT} --weight x0", "NAME=W"),
        (f"{FIT} --weight age=2", "'age'"),
        (f"{FIT} --kind histogram", "--kind needs --by"),
        (f"{FIT} --target x0 --method hard", "--target needs --method map"),
        (f"{FIT} --distance taxi", "distance must be one of"),
        (f"{FIT} --select trees", "--select picks from a workbook"),
        ("predict in.csv in.csv", "not a model"),
        ("predict out/model.symsom out/assignments.csv", "lacks the model's variables"),
        ("predict out/model.symsom in.csv --out out/model.symsom", "would replace the input"),
        ("convert in.csv in.csv", "would replace the input"),
        ("convert in.csv new.doc", '--format "csv"'),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(table, run, tmp_path, line, message):
    run(FIT)
    before = files_in(tmp_path)
    status, printed, errors = run(line)
    assert status != 0
    assert (printed, errors.count("\n")) == ("", 1)
    assert message in errors
    assert files_in(tmp_path) == before


def test_an_interrupted_fit_keeps_the_last_results(table, run, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    run(FIT)
    before = files_in(tmp_path)
    monkeypatch.setattr(symsom, "save", interrupt)
    assert run(f"{FIT} --grid 2x2") == (130, "", "symsom: error: interrupted\n")
    assert files_in(tmp_path) == before


def test_a_terminal_gets_a_progress_bar(table, run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "30/30" in run(FIT)[2]


def test_the_demo_and_a_fit_write_reports(table, run, tmp_path):
    status, printed, errors = run("demo")
    assert (status, errors) == (0, "")
    assert all(word in printed for word in ("malignant", "concave points", "error rate"))
    assert "<html" in (tmp_path / "symsom-demo.html").read_text("utf-8")
    assert run(FIT.removesuffix(" --no-report"))[0] == 0
    assert "<html" in (tmp_path / "out" / "report.html").read_text("utf-8")
    run(FIT)
    assert not (tmp_path / "out" / "report.html").exists()  # it was of another model


def test_the_groups_are_described(table, run):
    printed = run(f"{FIT} --groups 3")[1]
    rows, groups = symsom.read_table("out/assignments.csv"), symsom.read_table("out/groups.csv")
    assert groups["rows"].to_dict() == rows["group"].value_counts().to_dict()
    assert sorted(groups["class"]) == ["ash", "birch", "cedar"]
    lower = pd.Series(table["x1"].array.left).groupby(rows["group"].to_numpy()).mean()
    np.testing.assert_allclose(groups["x1"].array.left, lower)
    assert groups.loc[0, "traits"] in printed


def test_of_equally_common_classes_the_first_is_shown():
    classes = pd.Series(["b", "a", "c", "b", "c", None, "a"])
    for cells in classes, classes.astype(pd.CategoricalDtype(["d", "c", "b", "a"])):
        assert commonest(cells, np.array([0, 0, 1, 1, 1, 2, -1])).to_dict() == {0: "a", 1: "c"}


@pytest.mark.parametrize("target", ["kind", "x2"])
def test_a_supervised_map_predicts_its_target(table, run, target):
    pytest.importorskip("openpyxl")
    X, y = table[["x0", "x1"]], table[target]
    model = (symsom.SOMClassifier if target == "kind" else symsom.SOMRegressor)(random_state=0)
    symsom.write_table(X.assign(**{target: y}), "in.csv")
    symsom.write_table(X, "new.csv")
    assert run(f"fit in.csv --target {target} --out out --no-report")[::2] == (0, "")
    assert run("predict out/model.symsom new.csv --out placed.xlsx")[0] == 0
    assert zipfile.is_zipfile("placed.xlsx")
    placed, groups = symsom.read_table("placed.xlsx"), symsom.read_table("out/groups.csv")
    assert placed["prediction"].tolist() == list(model.fit(X, y).predict(X))
    assert groups["rows"].to_dict() == placed["group"].value_counts().to_dict()


def test_a_model_of_raw_records_takes_raw_records(table, run):
    shops = np.arange(240) % 20
    records = pd.DataFrame(
        {
            "shop": pd.Series(shops + 100, dtype="Int64").mask(np.arange(240) == 7),
            "day": pd.date_range("2020-01-01", periods=240).astype(str),
            "price": np.random.default_rng(0).normal(10 * (shops % 2)),
            "paid": np.where(shops % 2, "cash", "card"),
            "town": np.where(shops % 2, "Oslo", "Rome"),
        }
    )
    records.to_csv("sales.csv", index=False)
    line = "fit sales.csv --by shop --label town --quantiles 0.1 0.9 --out out --no-report"
    status, _, errors = run(line)
    assert status == 0
    assert "1 of the records have no shop" in errors
    assert "['day']" in errors
    X = symsom.aggregate(records.dropna()[["shop", "price", "paid"]], "shop", quantiles=(0.1, 0.9))
    written = symsom.read_table("out/assignments.csv")
    assert written.index.tolist() == list(range(100, 120))
    np.testing.assert_allclose(written["score"], symsom.SOM(random_state=0).fit(X).score_samples(X))
    records[shops < 3].drop(columns="town").to_csv("june.csv", index=False)
    assert run("predict out/model.symsom june.csv --out placed.csv")[0] == 0
    pd.testing.assert_frame_equal(
        symsom.read_table("placed.csv"), written[:3].drop(columns="class")
    )


def test_identifiers_are_not_fitted_in_silence(table, run, tmp_path):
    rows = "".join(f"{k % 3},{k % 3 + 1},{k + 1001},{k % 4 or ''},5\n" for k in range(12))
    line = "fit a.csv --out out --no-report --half-missing"
    (tmp_path / "a.csv").write_text("x_min,x_max,Customer No,y_min,y_max\n" + rows)
    assert "['Customer No']: name each with --label, --id" in run(line)[2]
    (tmp_path / "a.csv").write_text("x_min,x_max,customer,y_min,y_max\n" + rows)
    assert run(line.removesuffix(" --half-missing"))[2].endswith("read it with --half-missing\n")
    assert "'customer' looks like an identifier" in run(line)[2]
    assert run(f"{line} --id customer")[::2] == (0, "")
    assert symsom.read_table("out/assignments.csv").index[0] == 1001
    assert "\n1001," in run("predict out/model.symsom a.csv --id customer --half-missing")[1]
