"""A variable of many categories is held as codes, and gives the fit of its indicator columns."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from symsom import SOM, FuzzyCMeans, KMeans
from symsom._encoding import encoding
from symsom.datasets import make_intervals


def table(n, categories, gaps=0.0):
    rng, made = np.random.default_rng(0), make_intervals(n, 2, n_clusters=5, random_state=0)
    X, each = made.data, categories // 5
    X.insert(1, "many", pd.Categorical(np.asarray(made.target) * each + rng.integers(0, each, n)))
    X["few"] = pd.Categorical(rng.integers(0, 3, n))
    X["more"] = pd.Categorical(rng.zipf(1.5, n) % 40)
    return X.mask(rng.random(X.shape) < gaps)


@pytest.mark.parametrize(
    "model",
    [
        SOM((3, 4), n_epochs=6),
        SOM((3, 4), n_epochs=3, weighting="product", scope="local", init="random", n_init=2),
        SOM((3, 4), n_epochs=3, weighting="sum", distance="cityblock"),
        KMeans(4, n_init=2, weighting=None),
        FuzzyCMeans(3, n_init=1, max_iter=3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_codes_give_the_fit_of_indicators(model, gaps, monkeypatch):
    X, weights = table(400, 300, gaps), np.random.default_rng(1).integers(0, 4, 400)
    new = table(50, 400, gaps)
    coded = clone(model).set_params(random_state=0).fit(X, sample_weight=weights)
    assert coded._fitted.encoding.coded == [1, 4]
    monkeypatch.setattr(encoding, "MAX_INDICATORS", np.inf)
    dense = clone(coded).fit(X, sample_weight=weights)
    assert not dense._fitted.encoding.coded
    assert_array_equal(coded.labels_, dense.labels_)
    assert_array_equal(coded.predict(X), coded.labels_)
    assert_allclose(coded.history_, dense.history_, rtol=1e-10)
    assert_allclose(coded.score_samples(X), dense.score_samples(X), rtol=1e-8)
    with pytest.warns(UserWarning, match="did not see"):
        found = coded.transform(new)
    with pytest.warns(UserWarning, match="did not see"):
        assert_allclose(found, dense.transform(new), rtol=1e-9)
    assert_allclose(coded.partial_fit(X).weights_, dense.partial_fit(X).weights_, rtol=1e-8)


def test_a_bad_cell_after_a_column_of_codes_is_named():
    X = table(400, 300).assign(last=np.where(np.arange(400) == 7, np.inf, 1.0))
    with pytest.raises(ValueError, match=r"7.*'last'"):
        KMeans(2).fit(X)


def test_memory_does_not_grow_with_rows_times_categories():
    X = table(100_000, 1000)
    tracemalloc.start()
    KMeans(4, n_init=1, max_iter=2).fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6  # the indicators would take 800 MB
