"""In an environment with no extra: the core works, and each optional feature names its extra."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import symsom

for module in "dask", "matplotlib", "openpyxl", "pyarrow", "rdata":
    assert find_spec(module) is None, f"{module} is installed"

symsom.show_config()
symsom.write_table(symsom.datasets.load_breast_cancer_intervals().data, "table.csv")
table = symsom.read_table("table.csv")
som = symsom.SOM((3, 4)).fit(table)
symsom.save(som, "map.symsom")
assert (symsom.load("map.symsom").predict(table) == som.labels_).all()
symsom.report(som, table, "map.html")
subprocess.run([Path(sys.executable).with_name("symsom"), "demo"], check=True, capture_output=True)

Path("table.xlsx").write_bytes(b"PK\3\4")
Path("table.rds").write_bytes(b"X\n\0\0\0\3")
FEATURES = [
    ("excel", lambda: symsom.read_table("table.xlsx")),
    ("parquet", lambda: symsom.write_table(table, "table.parquet")),
    ("r", lambda: symsom.read_table("table.rds")),
    ("plot", lambda: symsom.plot.u_matrix(som)),
]
for extra, feature in FEATURES:
    try:
        feature()
    except ImportError as error:
        assert f"symsom[{extra}]" in str(error), error
        print(error)
    else:
        sys.exit(f"a feature of the {extra!r} extra ran without it")
