import subprocess
import sys
from functools import partial
from itertools import chain, combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import symsom
from symsom import plot
from symsom.datasets import make_intervals

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")
to_rgba_array = pytest.importorskip("matplotlib.colors").to_rgba_array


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


SCORES = pd.DataFrame(
    {"silhouette": [0.5, -0.1], "explained_dispersion": [0.4, 0.6], "stability": [1, 0.8]}, [2, 3]
)
PAPER = {"font.size": 8, "font.family": "serif"}


def every_plot(model, X, classes):
    """Return the calls that draw one panel, and those that draw several."""
    x, y = list(getattr(X, "columns", range(2)))[:2]
    k = min(3, len(np.unique(np.asarray(model.labels_)))) if hasattr(model, "grid_") else None
    single = [
        *(partial(f, model) for f in (plot.hits, plot.history, plot.importances, plot.prototypes)),
        partial(plot.component_plane, model, y),
        partial(plot.classes, model, classes),
        partial(plot.names, model, X, superclusters=k),
        partial(plot.rectangles, model, X, x, y, k=k),
        partial(plot.values, model, classes),
        partial(plot.trajectory, model, X),
        partial(plot.select_k, SCORES),
    ]
    if k:
        single += [partial(f, model) for f in (plot.u_matrix, plot.superclusters, plot.dendrogram)]
    names = list(X.columns[[0, 4, 5]]) if hasattr(X, "columns") else [0]
    several = plot.component_planes, partial(plot.weight_maps, superclusters=k), plot.profiles
    return single, [partial(f, model, names) for f in several]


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
        symsom.FuzzyCMeans(5, random_state=0),
    ],
    ids=["hexagonal", "fuzzy"],
)
def test_awkward_tables_are_legible(awkward, model, monkeypatch):
    # The names hold formulas that matplotlib would fail to parse.
    for draw in chain(*every_plot(model.fit(awkward[0]), *awkward)):
        assert_legible(draw().figure, monkeypatch)
        pyplot.close()


def test_six_plots_fit_a_paper(awkward, monkeypatch):
    som = symsom.SOM(symsom.Grid(7, 9, lattice="hexagonal")).fit(awkward[0])
    calls = every_plot(som, *awkward)[0]
    for six in calls[:6], calls[6:12], calls[-6:]:
        with pyplot.rc_context(PAPER):
            figure, axes = pyplot.subplots(2, 3, figsize=(7, 4.6), layout="constrained")
            for draw, ax in zip(six, axes.flat, strict=True):
                assert draw(ax=ax) is ax
            assert_legible(figure, monkeypatch)
        assert min(ax.bbox.width for ax in axes.flat) > 1.1 * figure.dpi
    assert len(pyplot.get_fignums()) == 3


def test_rcparams_set_fonts_and_colours(som, bounds):
    style = dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], "red")
    style |= {**PAPER, "image.cmap": "magma", "axes.prop_cycle": pyplot.cycler(color="cmy")}
    with pyplot.rc_context(style):
        ridges, groups = plot.u_matrix(som, superclusters=3), plot.superclusters(som, 3)
        for ax in ridges, groups, plot.names(som, bounds), plot.importances(som):
            for text in (t for t in ax.findobj(pyplot.Text) if t.get_text()):
                assert (text.get_color(), text.get_family()) == ("red", ["serif"])
                assert text.get_size() <= 8 * 1.2
    assert ridges.collections[0].cmap.name == "magma"
    expected = to_rgba_array(list("cmy"))[som.superclusters(3)]
    np.testing.assert_array_equal(groups.collections[0].get_facecolor(), expected)


def test_colours_and_axes_can_be_given(som):
    tiles = plot.hits(som, cmap="Greys", vmin=2, vmax=5).collections[0]
    assert (tiles.cmap.name, tiles.colorbar.vmin, tiles.colorbar.vmax) == ("Greys", 2, 5)
    keys = plot.superclusters(som, 2, palette=["k", "r"]).get_legend().get_patches()
    assert [key.get_facecolor() for key in keys] == [(0, 0, 0, 1), (1, 0, 0, 1)]
    figure, axes = pyplot.subplots(2, 2)
    assert plot.component_planes(som, [0], ax=axes[0]) is figure
    assert [ax.get_title() for ax in axes[0]] == ["variable 0: centre", "variable 0: width"]
    plot.profiles(som, ax=axes[1, 0])
    assert len(figure.axes) == 3 + 3
    with pytest.raises(ValueError, match="6 panels to draw, but ax holds 2"):
        plot.component_planes(som, ax=axes[0])


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (symsom.SOM((1, 1)), np.ones((40, 2, 2))),
        (symsom.KMeans(3, random_state=0), np.random.default_rng(0).normal(1e9, 1, (40, 200))),
    ],
    ids=["constant", "wide"],
)
def test_extreme_arrays_are_legible(model, X, monkeypatch):
    for draw in chain(*every_plot(model.fit(X), X, np.arange(40))):
        assert_legible(draw().figure, monkeypatch)
        pyplot.close()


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
    assert (bottom - top)[:10].sum() / (bottom - top).sum() == pytest.approx(0.75, abs=0.02)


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


@pytest.mark.parametrize("grid", [(4, 5), (16, 19)])
def test_dates_are_named_whole(bounds, grid):
    X = pd.DataFrame(bounds[..., 0], pd.date_range("2013-01-01", periods=len(bounds)))
    ax = plot.names(som := symsom.SOM(grid).fit(X), X)
    written = [line for t in ax.texts for line in t.get_text().split("\n") if line[0] != "+"]
    assert len(written) > 10
    assert set(written) <= set(X.index.strftime("%Y-%m-%d"))
    [text] = plot.names(som, X, "2013-02-12").texts
    assert text.get_text() == "2013-02-12"


def test_an_extreme_cell_leaves_the_others_their_colours():
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[0] = 300
    ax = plot.u_matrix(symsom.SOM((7, 7), weighting=None, scale=False).fit(X))
    tiles = ax.collections[0]
    assert values(ax).max() > 20 * np.median(values(ax))
    assert np.ptp(tiles.norm(np.quantile(values(ax), [0.1, 0.7]))) > 0.2
    assert tiles.colorbar.extend == "max"


@pytest.mark.parametrize("size", [None, (2.3, 2.3)])
def test_prototypes_of_a_large_map_can_be_seen(size):
    som = symsom.SOM((16, 19)).fit(make_intervals(900, 12, 4, random_state=0).data)
    ax = size and pyplot.subplots(figsize=size, layout="constrained")[1]
    ax = plot.prototypes(som, ax=ax)
    ax.figure.draw_without_rendering()
    points = 72 * ax.bbox.width / ax.figure.dpi / 19
    _, top, _, bottom = extents(ax.patches[0]).T
    assert np.ptp(ax.collections[0].get_paths()[0].vertices[:, 0]) * points > 15
    assert (bottom - top).min() * points > 1.8
    assert len(top) == 304 if size is None else len(top) >= 12


def test_a_value_that_no_row_of_a_cell_has_is_marked(bounds):
    X = bounds.copy()
    X[X[:, 0, 0] > np.median(X[:, 0, 0]), 1] = np.nan
    som = symsom.SOM((4, 6)).fit(X)
    lacking = pd.Series(np.isnan(X[:, 1, 0])).groupby(som.labels_).all()
    marks = plot.component_plane(som, 1).lines[0].get_xydata()
    np.testing.assert_array_equal(marks, som.grid_.positions[lacking.index[lacking]])


def test_values_paints_rows_cells_and_columns(som, bounds):
    amounts = bounds[:, 0, 0]
    by_cell = pd.Series(amounts).groupby(som.labels_)
    np.testing.assert_allclose(values(plot.values(som, amounts)), by_cell.mean().reindex(range(24)))
    drawn = plot.values(som, amounts, bounds, "max")
    np.testing.assert_array_equal(values(drawn), by_cell.max().reindex(range(24)))
    np.testing.assert_array_equal(values(plot.values(som, np.arange(24))), np.arange(24))
    X = make_intervals(24, 2, 3, random_state=0).data
    small = symsom.SOM((4, 6)).fit(X)
    centres = pd.Series(X.iloc[:, 0].array.mid).groupby(small.labels_).mean().reindex(range(24))
    np.testing.assert_allclose(values(plot.values(small, X.columns[0], X)), centres)
    with pytest.raises(ValueError, match="24 rows and 24 cells"):
        plot.values(small, np.arange(24))
    np.testing.assert_array_equal(values(plot.values(small, range(24), agg=None)), np.arange(24))


def test_values_names_the_commonest_of_many_categories():
    X = np.repeat([[0.0], [9.0]], [200, 3], axis=0)
    names = [*np.repeat(range(99), 2), 5, 5, "rare", "rare", 7]
    ax = plot.values(symsom.KMeans(2, init=X[[0, -1]]).fit(X), list(map(str, names)))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["5", "rare"]


def test_a_trajectory_steps_from_cell_to_cell(som, bounds):
    X = bounds[:20].copy()
    X[4] = np.nan
    path = som.grid_.positions[np.delete(som.labels_[:20], 4)]
    moved = np.diff(path, axis=0).any(axis=1)
    for ax in None, plot.u_matrix(som):
        arrows = plot.trajectory(som, X, ax=ax).collections[1]
        starts = np.column_stack([arrows.X, arrows.Y])
        np.testing.assert_array_equal(starts.round(), path[:-1][moved])
        ends = starts + np.column_stack([arrows.U, arrows.V])
        np.testing.assert_array_equal(ends.round(), path[1:][moved])


def test_a_supervised_map_is_drawn_as_its_map(bounds):
    classes = np.where(bounds[:, 0, 0] > np.median(bounds[:, 0, 0]), "high", "low")
    model = symsom.SOMClassifier((3, 4)).fit(bounds, classes)
    ax = pyplot.subplots()[1]
    for draw in every_plot(model, bounds, classes)[0]:
        assert draw(ax=ax).get_title()
        ax.clear()
    np.testing.assert_array_equal(values(plot.hits(model, bounds)), values(plot.hits(model.som_)))
    shares = model.targets_["high"]
    np.testing.assert_array_equal(values(plot.values(model, shares)), shares)


def test_select_k_draws_each_column():
    lines = plot.select_k(SCORES).lines
    np.testing.assert_array_equal([line.get_ydata() for line in lines], SCORES.T)
    assert list(lines[0].get_xdata()) == [2, 3]


def test_the_dendrogram_holds_every_row(bounds):
    labels = plot.dendrogram(symsom.SOM((8, 8)).fit(bounds), 4).get_yticklabels()
    assert len(labels) == 30
    assert sum(int(label.get_text()) for label in labels) == len(bounds)


def test_bad_requests_name_the_cause_and_leave_no_figure(som, bounds):
    clusters = symsom.KMeans(2).fit(bounds)
    for call, message in [
        (lambda: plot.component_plane(som, "price"), "no variable 'price'"),
        (lambda: plot.component_plane(som, 0, "mean"), "no part 'mean'"),
        (lambda: plot.prototypes(som, []), "variables is empty"),
        (lambda: plot.classes(som, [1, 2]), "there are 150 rows"),
        (lambda: plot.names(som, bounds, ["Oslo"]), "no row named 'Oslo'"),
        (lambda: plot.values(som, [1, 2]), "2 values, for 150 rows and 24 cells"),
        (lambda: plot.values(som, "price", bounds), "X does not have it"),
        (lambda: plot.select_k(SCORES.T), "result of symsom.select_k"),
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
        "import sys; sys.modules['matplotlib'] = None\n"
        "from symsom import *; print(callable(report)); plot.hits"
    )
    run = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert run.stdout == "True\n"
    assert "symsom[plot]" in run.stderr
