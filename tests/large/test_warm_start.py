import numpy as np
import pytest

from symsom import SOM, FuzzyCMeans, KMeans, load, save
from symsom.datasets import make_intervals

X = make_intervals(300, 3, 9, as_frame=False, random_state=0).data


@pytest.mark.parametrize("kind", [KMeans, FuzzyCMeans])
@pytest.mark.parametrize("distance", ["euclidean", "cityblock", "mahalanobis"])
def test_a_saved_clustering_continues_as_if_it_had_never_stopped(kind, distance, tmp_path):
    options = {"distance": distance, "n_init": 1, "tol": 0, "random_state": 0}
    whole = kind(5, max_iter=4, **options).fit(X)
    save(kind(5, max_iter=2, warm_start=True, **options).fit(X), tmp_path / "half")
    continued = load(tmp_path / "half").fit(X)
    np.testing.assert_allclose(continued.prototypes_, whole.prototypes_)
    np.testing.assert_allclose(continued.weights_, whole.weights_)


def test_a_map_cools_in_two_halves(tmp_path):
    whole = SOM((3, 4), radius=(4, 0.25), n_epochs=8, assignment="nearest").fit(X)
    save(SOM((3, 4), radius=(4, 1), n_epochs=4, assignment="nearest").fit(X), tmp_path / "half")
    continued = load(tmp_path / "half").set_params(radius=(1, 0.25), warm_start=True).fit(X)
    np.testing.assert_allclose(continued.prototypes_, whole.prototypes_)


def test_by_default_a_map_stays_at_its_last_radius_and_grid():
    model = SOM(warm_start=True, assignment="neighborhood", n_epochs=3).fit(X)
    grid, before = model.grid_, model.criterion_
    model.fit(X)
    assert (np.diff([before, *model.history_]) <= 1e-9).all()
    assert model.fit(X[:20]).grid_ == grid


def test_medians_follow_rows_beyond_the_first_range():
    model = FuzzyCMeans(1, distance="cityblock", warm_start=True).fit(X).fit(X[:299] + 100)
    np.testing.assert_array_equal(model.prototypes_[0], np.median(X[:299] + 100, axis=0))


def test_a_variable_that_was_constant_takes_part_once_it_varies():
    flat = X.copy()
    flat[:, 1] = 7
    model = KMeans(5, warm_start=True, random_state=0).fit(flat)
    assert model.weights_[0, 1] == 0
    assert model.fit(X).weights_[0, 1] > 0


def test_another_size_is_refused_and_the_fit_is_kept():
    model = SOM((3, 4), warm_start=True).fit(X)
    for grid in (2, 2), (4, 3):
        with pytest.raises(ValueError, match="warm_start continues"):
            model.set_params(grid=grid).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
