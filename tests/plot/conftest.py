import numpy as np
import pandas as pd
import pytest

import symsom


@pytest.fixture(scope="session")
def awkward():
    """Every kind of variable, with gaps, an empty row, and names that look like markup."""
    rng, n = np.random.default_rng(0), 120
    classes = np.arange(n) % 4
    X = symsom.datasets.make_intervals(n, 2, 4, random_state=0).data
    X.columns = [r"$\x$ <b>", "a name that goes on and on " * 4]
    X["_number"], X["constant"] = rng.normal(classes * 1e6), 3.0
    X["category"] = pd.Categorical(np.array(["_red", r"$\g$", "long " * 20, "<i>"])[classes])
    of = np.repeat(np.arange(n), 30)
    records = pd.DataFrame({"row": of, "histogram": rng.normal(classes[of], 1 + classes[of])})
    records["modal"] = np.array(list("abcde"))[classes[of] + rng.integers(2, size=len(of))]
    X = X.join(symsom.aggregate(records, "row", "histogram"))
    X.index = ["</script><b>x", r"$\y$", "Zürich", *(f"row {i}" for i in range(3, n))]
    gaps = rng.random(X.shape) < 0.05
    gaps[5] = True
    return X.mask(gaps), np.array(["<u>", r"$\c$", "_c", "d"])[classes]
