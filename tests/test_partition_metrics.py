"""Agreement between classes and clusters, against the published formulas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import comb

from symsom.metrics._partitions import corrected_rand, error_rate, f_measure

METRICS = [error_rate, corrected_rand, f_measure]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5)), min_size=2))
def test_formulas(rows):
    classes, labels = np.array([*rows, (0, 0), (0, 0), (1, 1)]).T
    counts = pd.crosstab(classes, labels).to_numpy()
    n, n_i, n_j = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    assert error_rate(classes, labels) == pytest.approx(1 - counts.max(axis=0).sum() / n)

    pairs_i, pairs_j = comb(n_i, 2).sum(), comb(n_j, 2).sum()
    chance = pairs_i * pairs_j / comb(n, 2)
    rand = (comb(counts, 2).sum() - chance) / ((pairs_i + pairs_j) / 2 - chance)
    assert corrected_rand(classes, labels) == pytest.approx(rand)

    precision, recall = counts / n_j, counts / n_i[:, None]
    scores = 2 * precision * recall / np.where(counts, precision + recall, 1)
    assert f_measure(classes, labels) == pytest.approx(n_i @ scores.max(axis=1) / n)


@pytest.mark.parametrize("metric", METRICS)
def test_labels_of_any_type_match_by_position(metric):
    expected = metric([0, 0, 1, 1, 2], [0, 1, 1, 1, 0])
    assert metric(["a", "a", 1, 1, "1"], [False, True, True, True, False]) == expected
    assert metric([-1, -1, 1, 1, 2], [(0, 0), (0, 1), (0, 1), (0, 1), (0, 0)]) == expected
    classes = pd.Series(list("xxyyz"), index=[4, 3, 2, 1, 0], dtype="category")
    assert metric(classes, pd.Series(list("abbba"))) == expected


@pytest.mark.parametrize("metric", METRICS)
def test_rows_without_a_class_or_a_cluster_are_left_out(metric):
    expected = metric(list("aabb"), [0, 1, 1, 1])
    assert metric([*"aabb", None, np.nan, "a", "b"], [0, 1, 1, 1, 0, 0, -1, None]) == expected


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("classes", "labels", "message"),
    [
        ([0, 1], [0], "classes has 2 rows, but labels has 1"),
        ([], [], "no row"),
        ([0, None], [-1, 0], "no row"),
        ([0, 1], np.eye(2), "labels must be one-dimensional"),
        ([[0], [1]], [0, 1], "classes must have a single value"),
        ("ab", [0, 1], "classes must be one-dimensional"),
    ],
)
def test_bad_input(metric, classes, labels, message):
    with pytest.raises(ValueError, match=message):
        metric(classes, labels)
