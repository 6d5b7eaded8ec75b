"""Maps that learn a target, and predict it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import frame, intervals, mixed
from sklearn.datasets import load_wine, make_friedman1
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from symsom import SOM, InnerProduct, Minkowski, Polynomial, Separable, SOMClassifier, SOMRegressor

TABLE, CLASSES = mixed(90)
NAMES = np.array(["ash", "birch", "cedar"])[CLASSES]
X = intervals()


@parametrize_with_checks([SOMClassifier(n_epochs=8), SOMRegressor(n_epochs=8)])
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weighting", [None, "product"])
def test_the_target_is_one_more_variable(weighting):
    y = np.random.default_rng(0).normal(size=90) + CLASSES
    options = {"grid": (2, 3), "weighting": weighting, "radius": (2, 0.4), "n_epochs": 40}
    model = SOMRegressor(target_weight=3, **options).fit(X, y)
    both = SOM(feature_weights={"y": 3}, **options).fit(frame(X).assign(y=y))
    assert_allclose(model.history_, both.history_)
    assert_allclose(model.targets_, [y[model.labels_ == cell].mean() for cell in range(6)])
    assert_allclose(model.prototypes_[:, 0, 0], both.prototypes_["v0"].array.left)
    assert_array_equal(model.labels_, model.som_.predict(X))


def test_a_prediction_is_a_vote_of_the_nearest_cells():
    y = X[:, 0, 0] ** 2
    model, new = SOMRegressor((4, 4), target_weight=0, weighting=None).fit(X, y), intervals(seed=1)
    assert_array_equal(model.labels_, SOM((4, 4), weighting=None).fit(X).labels_)
    counts = np.bincount(model.labels_, minlength=16)
    D = np.where(counts > 0, model.som_.transform(new), np.inf)
    weights = counts / D**2 * (np.sort(D)[:, 7:8] >= D)
    assert_allclose(model.predict(new), weights @ model.targets_ / weights.sum(axis=1))
    assert model.score(new, y) == pytest.approx(r2_score(y, model.predict(new)))


def test_the_default_weights_follow_the_target():
    table = np.random.default_rng(0).normal(size=(300, 4))
    classes = table[:, 2] > 0
    model = SOMClassifier().fit(table, classes)
    means = np.where(classes[:, None], table[classes].mean(axis=0), table[~classes].mean(axis=0))
    expected = np.sqrt(means.var(axis=0) / table.var(axis=0) + 0.01)
    assert_allclose(model.weights_[0], expected / expected.mean())
    assert model.feature_importances_[2] > 0.6


@pytest.mark.parametrize(
    ("model", "peer", "data"),
    [
        (SOMClassifier(), KNeighborsClassifier(), load_wine(return_X_y=True)),
        (SOMRegressor(), KNeighborsRegressor(), make_friedman1(400, random_state=1)),
    ],
)
def test_it_is_as_good_as_nearest_neighbours(model, peer, data):
    folds = KFold(5, shuffle=True, random_state=0)
    theirs = cross_val_score(make_pipeline(StandardScaler(), peer), *data, cv=folds).mean()
    assert cross_val_score(model, *data, cv=folds).mean() >= theirs - 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"distance": "cityblock", "weight_by": "component"},
        {"distance": "kl", "weighting": "sum", "scope": "local"},
        {"distance": Minkowski(3), "scale": False, "init": "random", "n_init": 2},
        {"distance": "mahalanobis", "scope": "local"},
        {"distance": InnerProduct(np.eye(6) + 0.1), "weighting": "product"},
        {"distance": Polynomial(np.eye(6) + 0.1, 2)},
        {"distance": Separable(lambda x, w: (x - w) ** 2), "init": TABLE[:4]},
    ],
)
def test_every_kind_of_variable_and_distance(options):
    options = {"grid": (2, 2), "n_epochs": 4, "random_state": 0} | options
    model = SOMClassifier(**options).fit(TABLE[:60], NAMES[:60])
    assert model.score(TABLE[60:], NAMES[60:]) > 0.9
    assert SOMRegressor(**options).fit(TABLE[:60], -CLASSES[:60]).score(TABLE, -CLASSES) > 0.7


@pytest.mark.parametrize("name", ["v0", "number", "votes", "ages"])
def test_every_kind_of_target(name):
    table, y = TABLE.drop(columns=name), TABLE[name].copy()
    y.iloc[:5] = np.nan
    model = SOMRegressor().fit(table[:60], y[:60])
    assert model.predict(table[60:]).dtype == y.dtype
    assert len(model.targets_) == model.grid_.size
    assert model.score(table[60:], y[60:]) > 0.3
    assert model.score(table, model.predict(table)) == pytest.approx(1, abs=1e-3)


def test_a_stray_row_has_no_weight_but_a_far_class_has():
    table, classes = intervals(900), np.arange(900) % 3
    table[5, 0] = 1e12
    with pytest.warns(UserWarning, match="1 far row"):
        model = SOMClassifier().fit(table, classes)
    assert model.far_rows_.tolist() == [5]
    assert model.score(intervals(900), classes) > 0.9
    table[5:9, 0], classes[5:9] = 1000, 3
    assert SOMClassifier().fit(table, classes).predict(table[5:9]).tolist() == [3] * 4


def test_several_targets():
    model = SOMRegressor().fit(TABLE[["colour", "number"]], TABLE[["v0", "ages"]])
    assert (model.predict(TABLE[["colour", "number"]]).dtypes == TABLE[["v0", "ages"]].dtypes).all()
    assert SOMRegressor().fit(X[:, :2], X[:, 2:]).predict(X[:7, :2]).shape == (7, 2, 2)


@pytest.mark.parametrize("labels", [NAMES, CLASSES, CLASSES > 0, np.asarray(pd.cut(CLASSES, 3))])
def test_gaps_in_rows_and_labels(labels):
    table, y = intervals(gaps=0.1), pd.Series(pd.Categorical(labels)).mask(np.arange(90) % 4 == 0)
    table[1] = np.nan
    model = SOMClassifier().fit(table, y)
    assert_array_equal(model.classes_, np.unique(labels))
    right = model.predict(table) == labels
    assert right.mean() > 0.85
    assert model.score(table, y) == right[y.notna()].mean()
    assert_allclose(model.predict_proba(table[1:2])[0], y.value_counts(True, sort=False))


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (SOMClassifier(), CLASSES[:5], "y has 5 rows, but X has 90"),
        (SOMClassifier(target_weight=-1), CLASSES, "target_weight"),
        (SOMRegressor(), pd.Categorical(NAMES), "use SOMClassifier"),
        (SOMRegressor(), NAMES, "use SOMClassifier"),
        (SOMRegressor(), np.full(90, np.nan), "y has no values"),
        (SOMRegressor(distance="mahalanobis"), np.where(CLASSES, CLASSES, np.nan), "y has one"),
    ],
)
def test_bad_targets_are_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_a_noisy_target_is_predicted_by_its_mean():
    rng = np.random.default_rng(0)
    flag = rng.integers(0, 2, (2000, 1)).astype(float)
    y = flag[:, 0] + rng.normal(size=2000)
    means = [y[flag[:, 0] == value].mean() for value in (0, 1)]
    np.testing.assert_allclose(SOMRegressor().fit(flag, y).predict([[0], [1]]), means, atol=0.01)
