import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import symsom
from symsom import plot
from symsom.datasets import make_intervals

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def bounds():
    return make_intervals(150, 3, 4, as_frame=False, random_state=0).data


@pytest.fixture(scope="module")
def som(bounds):
    return symsom.SOM((4, 6), scope="local").fit(bounds)


def every_plot(model, X, classes):
    x, y = list(getattr(X, "columns", range(2)))[:2]
    k = min(3, len(np.unique(np.asarray(model.labels_)))) if isinstance(model, symsom.SOM) else None
    yield from (plot.hits(model), plot.history(model), plot.importances(model))
    yield from (plot.prototypes(model), plot.component_plane(model, y))
    yield from (plot.classes(model, classes), plot.names(model, X, superclusters=k))
    yield from (plot.component_planes(model), plot.weight_maps(model, superclusters=k))
    yield from (plot.profiles(model, k=k), plot.rectangles(model, X, x, y, k=k))
    if k:
        yield from (plot.u_matrix(model), plot.superclusters(model, k), plot.dendrogram(model))


def assert_legible(figure, monkeypatch):
    """No text that is drawn leaves the figure, or overlaps another."""
    drawn, draw = {}, pyplot.Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = pyplot.Text.get_window_extent(text, renderer).padded(-0.5)

    with monkeypatch.context() as patch:
        patch.setattr(pyplot.Text, "draw", record)
        figure.canvas.draw()
    assert drawn
    for text, box in drawn.items():
        assert all(figure.bbox.contains(*corner) for corner in box.get_points()), text
    for first, second in combinations(drawn, 2):
        assert not drawn[first].overlaps(drawn[second]), (first, second)


@pytest.mark.parametrize(
    "model",
    [
        symsom.SOM(symsom.Grid(7, 18, lattice="hexagonal"), scope="local", weight_by="component"),
        symsom.SOM((6, 1), distance="cityblock"),
        symsom.FuzzyCMeans(5, random_state=0),
    ],
    ids=["hexagonal", "strip", "fuzzy"],
)
def test_awkward_tables_are_legible(awkward, model, monkeypatch):
    # The names hold formulas that matplotlib would fail to parse.
    for drawn in every_plot(model.fit(awkward[0]), *awkward):
        assert_legible(drawn.figure, monkeypatch)


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (symsom.SOM((1, 1)), np.ones((40, 2, 2))),
        (symsom.KMeans(3, random_state=0), np.random.default_rng(0).normal(1e9, 1, (40, 200))),
    ],
    ids=["constant", "wide"],
)
def test_extreme_arrays_are_legible(model, X, monkeypatch):
    for drawn in every_plot(model.fit(X), X, np.arange(40)):
        assert_legible(drawn.figure, monkeypatch)


def values(ax):
    return np.ma.filled(ax.collections[0].get_array().astype(float), np.nan)


def test_hits_count_the_rows_and_mark_empty_cells(som, bounds):
    X = np.vstack([bounds[:9], np.full((1, 3, 2), np.nan)])
    counts = np.bincount(som.labels_[:9], minlength=24)
    ax = pyplot.subplots()[1]
    assert plot.hits(som, X, ax=ax) is ax
    np.testing.assert_array_equal(values(ax), np.where(counts, counts, np.nan))
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), som.grid_.positions[counts == 0])


@pytest.mark.parametrize(
    "options",
    [
        {"grid": symsom.Grid(12, 9, lattice="hexagonal", toroidal=True), "scope": "local"},
        {"grid": (3, 4), "scope": "local", "weighting": "sum", "beta": np.linspace(2, 3, 12)},
        {"grid": (3, 4), "distance": "mahalanobis"},
    ],
)
def test_u_matrix_is_the_mean_distance_to_neighbours(bounds, options):
    som = symsom.SOM(reg=0, **options).fit(bounds)
    cells = np.arange(som.grid_.size)
    touching = np.isclose(som.grid_.distance(cells[:, None], cells), 1)
    expected = np.sqrt(np.abs(som.transform(som.prototypes_))).mean(axis=0, where=touching)
    np.testing.assert_allclose(values(plot.u_matrix(som)), expected, rtol=1e-6)


def test_planes_show_centres_widths_and_weights(som):
    panels = plot.component_planes(som).axes
    np.testing.assert_allclose([values(ax) for ax in panels[::2]], som.prototypes_.mean(axis=2).T)
    np.testing.assert_allclose([values(ax) for ax in panels[1::2]], np.ptp(som.prototypes_, 2).T)
    np.testing.assert_array_equal(values(plot.component_plane(som, 1, "width")), values(panels[3]))
    panels = plot.weight_maps(som).axes
    np.testing.assert_array_equal([values(ax) for ax in panels], som.weights_.T)
    assert len({ax.collections[0].get_clim() for ax in panels}) == 1


@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
def test_borders_are_the_sides_between_superclusters(bounds, lattice):
    som = symsom.SOM(symsom.Grid(4, 5, lattice=lattice)).fit(bounds)
    tiles, *_, borders = plot.u_matrix(som, superclusters=4).collections
    corners = [set(map(tuple, path.vertices.round(6))) for path in tiles.get_paths()]
    groups = som.superclusters(4)
    sides = [corners[a] & corners[b] for a, b in som.grid_.edges if groups[a] != groups[b]]
    drawn = [set(map(tuple, segment.round(6))) for segment in borders.get_segments()]
    assert set(map(frozenset, drawn)) == set(map(frozenset, sides))


def extents(patch):
    """Return the left, top, right and bottom of each box in a patch."""
    boxes = patch.get_path().vertices.reshape(-1, 5, 2)[:, :4]
    return np.hstack([boxes.min(axis=1), boxes.max(axis=1)])


def test_profiles_draw_intervals_and_histograms_to_scale():
    X = pd.DataFrame(
        {
            "range": pd.arrays.IntervalArray.from_arrays([1.0, 4.0], [3.0, 9.0]),
            "shape": symsom.HistogramArray([symsom.Histogram([0, 1], [1, 2], [0.75, 0.25])] * 2),
        }
    )
    ranges, shapes = plot.profiles(symsom.KMeans(2, init=X).fit(X), same_scale=False).axes
    np.testing.assert_allclose([extents(p)[0, ::2] for p in ranges.patches], [[1, 3], [4, 9]])
    _, top, _, bottom = extents(shapes.patches[0]).T
    assert (bottom - top)[:10].sum() / (bottom - top).sum() == pytest.approx(0.75, abs=0.01)


def test_pies_have_the_classes_shares():
    X = np.array([[0.0]] * 4 + [[9.0]] * 2 + [[np.nan]])
    model = symsom.KMeans(2, init=X[[0, 4]]).fit(X)
    areas = []
    for patch in plot.classes(model, ["a", "a", "a", "b", "b", None, "a"]).patches:
        for x, y in map(np.transpose, patch.get_path().to_polygons()):
            areas.append(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)))
    np.testing.assert_allclose(np.divide(areas, areas[1]), [3, 1, 1], rtol=0.01)


def test_names_lie_in_their_cells(som, bounds):
    ax = plot.names(som, bounds, rows=[3, 77, 149])
    placed = {name: t.get_position() for t in ax.texts for name in t.get_text().split()}
    for row in 3, 77, 149:
        assert placed[str(row)] == tuple(som.grid_.positions[som.labels_[row]])


def test_the_dendrogram_holds_every_row(bounds):
    labels = plot.dendrogram(symsom.SOM((8, 8)).fit(bounds), 4).get_yticklabels()
    assert len(labels) == 30
    assert sum(int(label.get_text().split()[-2]) for label in labels) == len(bounds)


def test_bad_requests_name_the_cause_and_leave_no_figure(som, bounds):
    clusters = symsom.KMeans(2).fit(bounds)
    for call, message in [
        (lambda: plot.component_plane(som, "price"), "no variable 'price'"),
        (lambda: plot.component_plane(som, 0, "mean"), "no part 'mean'"),
        (lambda: plot.prototypes(som, []), "variables is empty"),
        (lambda: plot.classes(som, [1, 2]), "there are 150 rows"),
        (lambda: plot.names(som, bounds, ["Oslo"]), "no row named 'Oslo'"),
        (lambda: plot.u_matrix(clusters), "needs a SOM, not a KMeans"),
        (lambda: plot.hits(clusters, superclusters=2), "needs a SOM"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    for function in plot.hits, plot.history, plot.u_matrix, plot.dendrogram, plot.profiles:
        with pytest.raises(NotFittedError):
            function(symsom.SOM())
    assert not pyplot.get_fignums()


def test_without_the_extra_only_drawing_fails():
    code = (
        "import sys; sys.modules['matplotlib'] = sys.modules['plotly'] = None\n"
        "from symsom import *; print(callable(report)); plot.hits"
    )
    run = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert run.stdout == "True\n"
    assert "symsom[plot]" in run.stderr
