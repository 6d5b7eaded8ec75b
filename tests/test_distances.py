"""The polynomial distance, and one from outside the package."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_never_rises, intervals, mixed
from scipy.optimize import minimize

import symsom
from symsom import SOM, FuzzyCMeans, InnerProduct, KMeans, Minkowski, Polynomial

X = intervals(45)
FORMS = np.random.default_rng(0).normal(size=(8, 6))
each_weighting = pytest.mark.parametrize(
    "options",
    [
        {"weighting": None},
        {"weighting": "product", "scope": "local"},
        {"weighting": "sum", "weight_by": "component", "feature_weights": {"v1": 2, "votes": 0}},
    ],
)


def assert_same_fit(first, second, options):
    table = mixed(30)[0]
    one, other = (
        KMeans(2, distance=distance, init=table[:2], max_iter=2, tol=0, **options).fit(table)
        for distance in (first, second)
    )
    assert_array_equal(one.labels_, other.labels_)
    assert_allclose(one.history_, other.history_, rtol=1e-6)
    assert_allclose(one.weights_, other.weights_, rtol=1e-4, atol=1e-6)
    assert_allclose(one.transform(table), other.transform(table), rtol=1e-4)
    assert_allclose(one.contributions(table), other.contributions(table), rtol=1e-3, atol=1e-5)


@each_weighting
def test_at_degree_2_a_polynomial_is_an_inner_product(options):
    assert_same_fit(Polynomial(FORMS, 2), InnerProduct(FORMS.T @ FORMS), options)


@each_weighting
def test_with_the_identity_a_polynomial_is_minkowski(options):
    assert_same_fit(Polynomial(np.eye(6), 4), Minkowski(4), options)


def test_a_polynomial_and_its_prototype_equal_a_transcription():
    forms = FORMS[:, :4]
    model = KMeans(1, distance=Polynomial(forms, 4), scale=False, reg=0, n_init=1, max_iter=1)
    model.set_params(weighting="product").fit(X)

    def D(w, weights):
        v = weights ** (1 / 4)
        return (np.einsum("tj,ijb->itb", forms * v, X - w.reshape(4, 2)) ** 4).sum(axis=(1, 2))

    w, weights, equal = model.prototypes_, model.weights_[0], np.ones(4)
    assert_allclose(model.transform(X)[:, 0], D(w, weights))
    # The one pass found the best prototype for equal weights, and then the best weights for it.
    best = minimize(lambda w: np.log(D(w, equal).sum()), X.mean(axis=0).ravel())
    assert np.log(D(w, equal).sum()) == pytest.approx(best.fun, abs=1e-6)
    best = minimize(lambda logs: np.log(D(w, np.exp(logs - logs.mean())).sum()), np.zeros(4))
    assert np.log(model.criterion_) == pytest.approx(best.fun, abs=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        KMeans(3, weighting="product", scope="local", n_init=2, max_iter=4),
        FuzzyCMeans(2, weighting="sum", n_init=1, max_iter=4),
        SOM((1, 3), weighting="product", radius=(0.5, 0.5), assignment="neighborhood", n_epochs=4),
    ],
)
def test_a_polynomial_criterion_never_rises(model, tmp_path):
    model.set_params(distance=Polynomial(FORMS[:, :4], 4), random_state=0).fit(X)
    assert_never_rises(model.history_)
    assert model.history_[-1] < model.history_[0]
    symsom.save(model, tmp_path / "m")
    assert_array_equal(symsom.load(tmp_path / "m").transform(X), model.transform(X))


def test_bad_polynomials_are_named():
    for forms, degree, message in (FORMS, 3, "even"), (FORMS[:2], 2, "span"), ([1], 2, "matrix"):
        with pytest.raises(ValueError, match=message):
            Polynomial(forms, degree)
    with pytest.raises(ValueError, match="6 columns, but X has 4"):
        KMeans(2, distance=Polynomial(FORMS, 2)).fit(X)


def test_a_huber_loss_from_the_guide(tmp_path):
    guide = (Path(__file__).parents[1] / "docs" / "contributing.md").read_text("utf-8")
    exec(re.search("```python\n(.*?)```", guide, re.DOTALL)[1], scope := {})
    huber, values = scope["Huber"](1.0), np.array([[0.0], [0.2], [0.4], [50]])
    model = KMeans(1, distance=huber, weighting=None, scale=False).fit(values)
    # Three rows pull by their errors, and the far one by 1.
    assert model.prototypes_.item() == pytest.approx((0.6 + 1) / 3, abs=1e-5)
    assert model.criterion_ == pytest.approx(huber.function(values, model.prototypes_).sum())
    symsom.save(model, tmp_path / "m")
    assert symsom.load(tmp_path / "m", distance=huber).score(values) == model.score(values)
    for stream in model, SOM(distance=huber):
        with pytest.raises(ValueError, match="Huber distance has no running statistics"):
            stream.partial_fit(values)
