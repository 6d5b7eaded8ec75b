"""`select_k` and `stability`."""

import numpy as np
import pytest
from samples import mixed

from symsom import SOM, FuzzyCMeans, KMeans, metrics
from symsom._selection import _best_matches, select_k, stability
from symsom.datasets import make_intervals

X = make_intervals(240, 6, 4, cluster_std=0.6, as_frame=False, random_state=1).data


@pytest.mark.parametrize("model", [SOM((5, 5)), KMeans(n_init=5), FuzzyCMeans(n_init=3)], ids=repr)
def test_the_table_points_to_the_true_number(model):
    table = select_k(model.set_params(random_state=0), X, [1, 3, 4, 6], n_resamples=3)
    assert list(table) == ["silhouette", "explained_dispersion", "stability"]
    assert table["silhouette"].idxmax() == 4 and np.isnan(table.loc[1, "silhouette"])
    assert table["explained_dispersion"].is_monotonic_increasing
    assert table.loc[4, "stability"] > 0.98 > table.loc[6, "stability"]
    assert not hasattr(model, "labels_")


def test_the_table_holds_the_measures_of_the_fitted_map():
    som = SOM((5, 5)).fit(X)
    row = select_k(som, X, [5], n_resamples=2).loc[5]
    assert row["silhouette"] == pytest.approx(metrics.silhouette(som, X, som.predict_group(X, 5)))
    assert row["stability"] == pytest.approx(stability(som, X, 5, n_resamples=2).mean())


def test_a_real_cluster_is_firm_and_the_halves_of_a_ball_are_not():
    rows = np.random.default_rng(0).normal(size=(300, 8))
    rows[:100] += 8
    model = KMeans(3, init=rows[[0, 100, 101]], weighting=None).fit(rows)
    indices = stability(model.set_params(init="k-means++", n_init=5, random_state=0), rows)
    assert indices[0] == 1 and indices[1:].max() < 0.75


def test_jaccard_indices():
    old, new = np.array([0, 0, 0, 1, 1, 1]), np.array([1, 1, 0, 0, 0, -1])
    np.testing.assert_allclose(_best_matches(old, new, 3), [2 / 3, 2 / 4, np.nan])


def test_every_kind_of_variable_and_a_sample():
    table, _ = mixed()
    indices = stability(SOM((3, 4), n_groups=3), table, n_resamples=2, sample_size=len(table) - 9)
    assert len(indices) == 3 and indices.min() > 0.9


def test_dask_gives_what_memory_does():
    lazy = pytest.importorskip("dask.array").from_array(X, chunks=120)
    som = SOM((3, 3), n_epochs=4)
    np.testing.assert_allclose(*(select_k(som, rows, [3], n_resamples=1) for rows in (X, lazy)))


@pytest.mark.parametrize("ks", [5, [], [0], [2.5]])
def test_bad_numbers_are_refused(ks):
    with pytest.raises(ValueError, match="ks must"):
        select_k(KMeans(), X, ks)


def test_a_small_table_or_a_rare_variable_is_no_obstacle():
    X = make_intervals(300, 4, 3, random_state=0).data
    assert select_k(SOM(), X[:12], n_resamples=1).index.max() < 8
    assert select_k(KMeans(3, init=X[:3]), X[:5], n_resamples=1).index.tolist() == [2, 3, 4]
    rare = X.assign(r=np.where(np.arange(300) == 3, 1.0, np.nan))
    assert stability(KMeans(3, random_state=0), rare, sample_size=100).min() > 0.9
