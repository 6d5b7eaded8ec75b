import shutil

import numpy as np
import pandas as pd
import pytest

import symsom
from symsom.datasets import make_intervals

pytest.importorskip("plotly")

QUIET = "gpu", "quic", "background-networking", "component-update", "sync"
CENTRE = """([x, y]) => {
    const map = document.getElementById("map"), {xaxis, yaxis} = map._fullLayout;
    const {left, top} = map.getBoundingClientRect();
    return [left + xaxis._offset + xaxis.l2p(x), top + yaxis._offset + yaxis.l2p(y)];
}"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not program:
        pytest.skip("there is no chromium on PATH")
    with api.sync_playwright() as driver:
        flags = [f"--disable-{feature}" for feature in QUIET]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report offline, and afterwards check that it logged and requested nothing."""
    page, faults, requests = browser.new_page(offline=True), [], []
    page.set_viewport_size({"width": 1400, "height": 1000})
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def show(model, X, classes=None):
        page.goto(symsom.report(model, X, tmp_path / "map.html", classes).as_uri())
        page.wait_for_selector("#members li")
        return page

    yield show
    page.close()
    assert faults == []
    assert {url for url in requests if not url.startswith("data:")} == {page.url}


def search(page, text):
    page.click("#search", click_count=3)
    page.keyboard.type(text)


def members(page):
    return page.locator("#members li").all_text_contents()


@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
def test_a_click_shows_a_cells_members_and_prototype(show, awkward, lattice):
    X, classes = awkward
    som = symsom.SOM(symsom.Grid(5, 8, lattice=lattice), scope="local").fit(X)
    page = show(som, X, classes)
    empty = np.flatnonzero(np.bincount(som.labels_ + 1)[1:] == 0)
    for cell in dict.fromkeys([som.labels_[0], 39, empty[0]]):
        page.mouse.click(*page.evaluate(CENTRE, (som.grid_.positions[cell] + 0.3).tolist()))
        page.get_by_role("heading", name=f"Cell {cell}", exact=True).wait_for()
        assert members(page) == list(X.index[som.labels_ == cell])
        name, _, value, weight = page.locator("#prototype td").all_text_contents()[:4]
        prototype = som.prototypes_.iloc[cell, 0]
        assert name == X.columns[0]
        ends = [float(end) for end in value.strip("[]").split(", ")]
        assert ends == pytest.approx([prototype.left, prototype.right], abs=0.06)
        assert float(weight) == pytest.approx(som.weights_[cell, 0], rel=0.01)
        page.wait_for_timeout(320)  # or the next click would make a double one


@pytest.mark.parametrize(
    "model",
    [
        symsom.SOM((3, 4), scope="local"),
        symsom.FuzzyCMeans(3, random_state=0),
    ],
)
def test_every_layer_draws_and_names_stay_text(show, awkward, model):
    X, classes = awkward
    page = show(model.fit(X), X, classes)
    options = page.locator("#layer option").all_text_contents()
    assert rf"{X.columns[0]}: width" in options
    for index in range(len(options)):
        page.select_option("#layer", index=index)
    search(page, "</script>")
    page.keyboard.press("Enter")
    assert page.inner_text("#members .sought") == "</script><b>x"
    assert members(page) == list(X.index[model.labels_ == model.labels_[0]])
    assert page.locator("body b, body u").count() == 0
    search(page, "ZURICH")
    assert page.locator("#found button span").first.inner_text() == "Zürich"
    search(page, "row 5")
    assert page.locator("#found button").first.is_disabled()  # the empty row


def test_the_search_box_takes_keys_and_lets_tab_leave(show, awkward):
    page = show(symsom.KMeans(2).fit(awkward[0]), awkward[0])
    search(page, "zurx")
    page.keyboard.press("Backspace")
    assert page.input_value("#search") == "zur"
    page.keyboard.press("Tab")
    assert page.locator(":focus span").first.inner_text() == "Zürich"


def test_the_slider_cuts_the_map(show):
    X = make_intervals(300, 3, 4, as_frame=False, random_state=0).data
    som = symsom.SOM((4, 5)).fit(X)
    page = show(som, X)
    page.focus("#k")
    for key in ["Home", *["ArrowRight"] * 5]:
        page.keyboard.press(key)
    sizes = page.locator("#groups td:nth-child(2)").all_text_contents()
    assert list(map(int, sizes)) == np.bincount(som.superclusters(6)[som.labels_]).tolist()


def test_a_million_rows_are_counted_in_a_small_file(show, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1_000_000, 2)))
    X.iloc[-1] = 1e3
    model = symsom.KMeans(3, init=X.iloc[[0, 1, -1]], max_iter=1).fit(X)
    page = show(model, X)
    assert (tmp_path / "map.html").stat().st_size < 3e6
    assert page.inner_text("#place") == f"{np.bincount(model.labels_).max():,} rows"
    search(page, "999999")  # a small cluster is listed whole
    page.keyboard.press("Enter")
    assert members(page) == ["999999"]


def test_bad_input_leaves_the_old_file(awkward, tmp_path):
    X, classes = awkward
    model, path = symsom.KMeans(2).fit(X), tmp_path / "map.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="classes has shape"):
        symsom.report(model, X, path, classes[1:])
    with pytest.raises(ValueError, match="does not have the variables"):
        symsom.report(model, X.iloc[:, 1:], path)
    with pytest.raises(ValueError, match="every row of X is empty"):
        symsom.report(model, X.iloc[[5]], path)
    assert path.read_text() == "old"


def test_dask_rows_give_the_same_page(show):
    dd = pytest.importorskip("dask.dataframe")
    made = make_intervals(200, 3, 4, random_state=0)
    lazy = dd.from_pandas(made.data, npartitions=3)
    som = symsom.SOM((3, 4)).fit(lazy)
    expected = show(som, made.data, made.target).inner_text("body")
    assert (
        show(som, lazy, dd.from_pandas(made.target, npartitions=2)).inner_text("body") == expected
    )
