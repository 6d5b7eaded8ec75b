"""The data sets that need no download."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer

from symsom.datasets import load_breast_cancer_intervals, make_intervals


def test_a_seed_gives_one_table_in_both_forms():
    frame, array = (make_intervals(50, 3, 4, as_frame=f, random_state=1) for f in (True, False))
    assert array.data.shape == (50, 3, 2)
    assert (frame.data.dtypes == "interval[float64, both]").all()
    assert_array_equal(frame.data["x2"].array.right, array.data[:, 2, 1])
    assert_array_equal(frame.target, array.target)
    assert (make_intervals(50, 3, 4, as_frame=False, random_state=2).data != array.data).all()


def test_generated_clusters_have_the_stated_spread():
    made = make_intervals(20_000, 3, 200, n_noise_variables=1, as_frame=False, random_state=0)
    centres, half_widths = made.data.mean(axis=2), np.diff(made.data) / 2
    clusters = centres[np.argsort(made.target)].reshape(200, 100, 3)
    assert_allclose(clusters.std(axis=1).mean(axis=0), [1, 1, 10**0.5], rtol=0.03)
    assert_allclose(centres.std(axis=0), 10**0.5, rtol=0.15)
    assert_allclose([half_widths.min(), half_widths.max()], [0.1, 1], atol=0.001)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_samples", 0), ("n_clusters", -1), ("n_noise_variables", 13), ("cluster_std", np.nan)],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        make_intervals(**{name: value})


def test_breast_cancer_runs_from_mean_to_worst():
    source = load_breast_cancer().data
    bounds = load_breast_cancer_intervals(as_frame=False).data
    assert_array_equal(bounds, np.stack([source[:, :10], source[:, 20:]], axis=-1))
    found = load_breast_cancer_intervals()
    assert_array_equal(found.data["texture"].array.left, source[:, 1])
    assert found.target.value_counts().to_dict() == {"benign": 357, "malignant": 212}
