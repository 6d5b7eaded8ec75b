"""The report, driven in a browser by keys, clicks and taps."""

import re
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest

import symsom
from symsom.datasets import make_intervals

QUIET = "gpu", "quic", "background-networking", "component-update", "sync"
DESKTOP = {"viewport": {"width": 1400, "height": 1000}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
PLACE = """([x, y]) => {
    document.getElementById("map").scrollIntoView({block: "nearest"});
    const matrix = document.querySelector("#map svg").getScreenCTM();
    const point = new DOMPoint(x, y).matrixTransform(matrix);
    return [point.x, point.y];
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


@pytest.fixture(scope="module")
def tabs(browser):
    return {phone: browser.new_page(offline=True, **[DESKTOP, PHONE][phone]) for phone in (0, 1)}


@pytest.fixture
def show(tabs, tmp_path):
    """Open a report offline, and afterwards check that it logged and requested nothing."""
    faults = []
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(str(error)),
        "request": lambda r: r.url.startswith(("data:", tmp_path.as_uri())) or faults.append(r.url),
    }

    def show(model, X, classes=None, phone=False, **options):
        page = tabs[phone]
        page.goto(symsom.report(model, X, tmp_path / "map.html", classes, **options).as_uri())
        page.wait_for_selector("#facts dt")
        return page

    for page, (event, listener) in product(tabs.values(), listeners.items()):
        page.on(event, listener)
    yield show
    for page, (event, listener) in product(tabs.values(), listeners.items()):
        page.remove_listener(event, listener)
    assert faults == []


def lines(page, holder):
    rows = page.locator(f"{holder} tbody tr")
    return rows.evaluate_all("rows => rows.map((row) => [...row.cells].map((c) => c.textContent))")


def members(page):
    return [line[0] for line in lines(page, "#members")]


def numbers(text):
    return [float(n.replace(",", "")) for n in re.findall(r"-?\d+(?:,\d{3})*(?:\.\d+)?", text)]


def assert_true_digits(text, values):
    """Each number is its value, rounded at its last digit."""
    places = [len(decimals) for decimals in re.findall(r"\d+(?:,\d{3})*(?:\.(\d+))?", text)]
    for shown, value, count in zip(numbers(text), values, places, strict=True):
        assert abs(shown - value) <= 0.5001 * 10.0**-count, (text, values)


def search(page, text):
    page.click("#search", click_count=3)
    page.keyboard.type(text)


def place(page, som, cell):
    return page.evaluate(PLACE, (som.grid_.positions[cell] + 0.3).tolist())


def download(page, holder):
    with page.expect_download() as saved:
        page.click(f"{holder} .save")
    return saved.value.path()


@pytest.fixture(scope="module")
def som(awkward):
    grid = symsom.Grid(5, 8, lattice="hexagonal")
    model = symsom.SOM(grid, n_groups=4, weighting="product", scope="local")
    return model.fit(awkward[0])


@pytest.mark.parametrize("phone", [False, True])
def test_a_group_shows_its_size_traits_mean_and_members(show, awkward, som, phone):
    X, classes = awkward
    page = show(som, X, classes, phone)
    means, overall = symsom.stats.mean(X, by=som.groups_), symsom.stats.mean(X).iloc[0]
    for group in range(4):
        card = page.locator(".card").nth(group)
        card.tap() if phone else card.click()
        inside, mean = X.index[som.groups_ == group], means.loc[group]
        assert_true_digits(card.locator("h3").inner_text(), [group, len(inside), len(inside) / 1.2])
        assert members(page) == list(inside[:10])
        assert 0 <= page.locator("#unit").bounding_box()["y"] < 600
        shown = {line[0]: line[2:] for line in lines(page, "#profile")}
        for text, row in zip(shown[X.columns[0]], [mean, overall], strict=True):
            assert_true_digits(text, [row.iloc[0].left, row.iloc[0].right])
        assert_true_digits(shown["_number"][0], [mean["_number"]])
        expected = [mean["histogram"].mean(), mean["histogram"].std()]
        assert numbers(shown["histogram"][0]) == pytest.approx(expected, abs=0.06)
        traits = lines(page, f".card[data-group='{group}']")
        assert traits
        for title, own, whole in traits:
            if title.startswith("category: "):
                has = X["category"].dropna() == title.removeprefix("category: ")
                assert_true_digits(
                    own + whole, [100 * has[has.index.isin(inside)].mean(), 100 * has.mean()]
                )
            elif (name := title.split(" ", 1)[1]) in X.columns[:3]:
                assert [own, whole] == shown[name]
    compared = page.locator("#compare figure").nth(2).locator(".text").all_text_contents()
    assert_true_digits(
        " ".join(compared), [*means["_number"][means.index >= 0], overall["_number"]]
    )
    saved = symsom.read_table(download(page, "#compare-pager"))
    np.testing.assert_allclose(saved["_number"][:4], means["_number"][means.index >= 0])


@pytest.mark.parametrize("phone", [False, True])
def test_a_cell_shows_its_members_and_prototype(show, awkward, som, phone):
    X, classes = awkward
    page = show(som, X, classes, phone)
    empty = np.flatnonzero(np.bincount(som.labels_ + 1, minlength=41)[1:] == 0)
    for cell in dict.fromkeys([som.labels_[0], 39, empty[0]]):
        (page.touchscreen.tap if phone else page.mouse.click)(*place(page, som, cell))
        assert page.inner_text("#unit") == f"Cell {cell}, in group {som.superclusters()[cell]}"
        assert page.inner_text("#tooltip").startswith(f"Group {som.superclusters()[cell]}, cell")
        assert members(page) == list(X.index[som.labels_ == cell][:10])
        name, _, value, _, weight = lines(page, "#profile")[0]
        prototype = som.prototypes_.iloc[cell, 0]
        assert name == X.columns[0]
        assert_true_digits(
            f"{value} {weight}", [prototype.left, prototype.right, som.weights_[cell, 0]]
        )


def test_a_phone_needs_no_sideways_scrolling(show, awkward, som):
    page = show(som, *awkward, phone=True)
    page.touchscreen.tap(*place(page, som, som.labels_[0]))
    box = lambda selector: page.locator(selector).first.bounding_box()  # noqa: E731
    assert box("#unit")["y"] - box("#map")["y"] < 500
    assert box("#profile td.name")["width"] > 300
    weight = box("#profile td.number")
    assert weight["x"] + weight["width"] <= 390
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    before, touch = box("#map"), page.context.new_cdp_session(page)
    for kind, up in ("Start", 0), ("Move", 40), ("Move", 120), ("End", None):
        points = [] if up is None else [{"x": 200, "y": before["y"] + 150 - up}]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_function(
        f"document.getElementById('map').getBoundingClientRect().y < {before['y']}"
    )
    assert box("#map")["width"] == before["width"]
    page.tap("#zoom-in")
    assert box("#map")["width"] == pytest.approx(2 * before["width"], abs=1)


def test_keys_alone_reach_everything(show, awkward, som):
    X, classes = awkward
    page = show(som, X, classes)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(selector):
        for _ in range(60):
            press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    press("Tab", *"zurx", "Backspace")
    assert page.input_value("#search") == "zur"
    assert lines(page, "#found")[0][:2] == ["Zürich", str(som.groups_[2])]
    tab_to("#k")
    press("Home", *["ArrowRight"] * 5)
    groups = som.predict_group(X, 6)
    sizes = [numbers(text)[0] for text in page.locator(".card h3 b").all_text_contents()]
    assert sizes == np.bincount(groups[groups >= 0]).tolist()
    assert lines(page, "#found")[0][1] == str(groups[2])

    tab_to("#map-view")
    page.evaluate("window.tile = document.querySelector('#tiles path')")
    press(*["ArrowUp"] * 5, *["ArrowLeft"] * 8, "ArrowRight", "ArrowDown")
    assert page.inner_text("#unit").startswith("Cell 9,")
    assert page.evaluate("tile.isConnected")  # the map was not drawn again
    tab_to("#unit button")
    press("Enter")
    assert members(page) == list(X.index[groups == som.superclusters(6)[9]][:10])
    tab_to("#compare [aria-label^='modal']")
    press("ArrowRight")
    shares = symsom.stats.mean(X, by=groups).loc[[0], "modal"].array
    first = np.flatnonzero(shares.shares[0])[0]
    tip = f"Group 0\n{shares.categories[first]}: {shares.shares[0, first]:.1%}"
    assert page.inner_text("#tooltip") == tip


def test_every_layer_draws_and_names_stay_text(show, awkward, som):
    X, classes = awkward
    page = show(som, X, classes, title="<u>Q1</u> $title")
    options = page.locator("#layer option").all_text_contents()
    assert f"{X.columns[0]}: width" in options
    page.focus("#layer")
    for _ in options:
        page.keyboard.press("ArrowDown")
    assert page.input_value("#layer") == str(len(options) - 1)
    search(page, "</scr\n")
    assert page.inner_text("#members .sought .name") == "</script><b>x"
    assert page.inner_text("h1") == "<u>Q1</u> $title"
    assert page.locator("td b, body u").count() == 0
    search(page, "row 5")
    assert lines(page, "#found")[0][:2] == ["row 5", "none: an empty row"]

    colours = "all => all.map((each) => getComputedStyle(each).backgroundColor)"
    groups, kinds = (set(page.locator(s).evaluate_all(colours)) for s in (".badge", ".swatch"))
    assert len(groups) == 4
    assert not groups & kinds
    page.emulate_media(color_scheme="dark")
    assert max(numbers(page.locator("body").evaluate_all(colours)[0])) < 50
    page.emulate_media(forced_colors="active")
    assert set(page.locator(".badge").evaluate_all(colours)) == groups
    page.emulate_media(color_scheme="light", forced_colors="none")


def test_search_ignores_accents_and_a_download_keeps_text(show):
    names = ["Łódź", "Tromsø", "Gießen", "İzmir", "=1+1", "007", 'a, "b"', "-x", "1e5", "@a"]
    X = pd.DataFrame({"x": np.arange(10.0)}, pd.Index(names, name="town"))
    model = symsom.KMeans(1).fit(X)
    page = show(model, X)
    for query, name in zip(["lodz", "TROMSO", "giessen", "izmir"], names, strict=False):
        search(page, query)
        assert lines(page, "#found") == [[name, "0"]]
    path = download(page, "#members")
    saved = pd.read_csv(path, dtype={"town": str})
    assert list(saved["town"]) == [f"'{n}" if n[0] in "=0-1@" else n for n in names]
    np.testing.assert_allclose(saved["score"], model.score_samples(X), rtol=1e-6)
    assert list(symsom.read_table(path).index) == names


def test_digits_are_true_and_enough(show):

    X = pd.DataFrame(
        {
            "price": pd.arrays.IntervalArray.from_arrays([302997.1, 1e3], [422868.9, 9e6]),
            "skewed": pd.arrays.IntervalArray.from_arrays([0.547, 10], [0.821, 900]),
            "year": [1e9 + 0.25, 1e9 + 0.5],
            "tiny": [1.234e-12, 5e-12],
        }
    )
    shown = [line[2] for line in lines(show(symsom.KMeans(2, init=X).fit(X), X), "#profile")]
    assert shown == ["[302,997, 422,869]", "[0.547, 0.821]", "1,000,000,000.250", "1.23e-12"]


def test_rare_categories_and_classes_have_their_names(show):
    codes = np.r_[np.repeat(np.arange(129), 4), 129, 129, 129]
    X = pd.DataFrame({"x": 100.0 * (codes == 129) + codes % 2, "kind": [f"k{c}" for c in codes]})
    X["kind"] = X["kind"].astype("category")
    X["gaps"] = np.where(codes == 129, np.nan, codes % 2)
    som = symsom.SOM((1, 3), weighting=None, scale=False, n_groups=2).fit(X)
    page = show(som, X, [f"class {code}" for code in codes])
    page.select_option("#layer", label="Commonest class")
    page.mouse.click(*place(page, som, som.labels_[-1]))
    assert page.inner_text("#tooltip").endswith("Commonest class: class 129")
    assert page.inner_text("#mix") == "class 129: 3"
    _, kind, gaps = (line[2] for line in lines(page, "#profile"))
    assert kind == "k129"
    assert gaps.endswith("*")
    assert "borrowed" in page.inner_text("#profile-note")
    page.click("#unit button")
    assert [line[2] for line in lines(page, "#profile")][1:] == ["k129 100.0%", "no values"]


def test_every_member_can_be_reached(show):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(2024, 2)))
    model = symsom.KMeans(1).fit(X)
    page = show(model, X)
    page.get_by_label("Next page").first.click()
    assert members(page)[0] == "10"
    page.click("#members input", click_count=3)
    page.keyboard.type("203\n")
    assert members(page) == ["2020", "2021", "2022", "2023"]
    page.click("#members th button")
    order = np.argsort(model.score_samples(X))
    assert members(page) == list(map(str, order[:10]))
    assert sorted(pd.read_csv(download(page, "#members"))["row"]) == list(range(2024))


def test_memberships_causes_and_roles_are_the_models(show):
    X = make_intervals(200, 4, 3, random_state=0).data
    X["noise"], X["extra"] = np.random.default_rng(0).normal(size=(2, 200))
    model = symsom.FuzzyCMeans(3, feature_weights={"extra": 0}, random_state=0).fit(X)
    X.loc[X.index[7], "x1"] = pd.Interval(90.0, 99.0, "both")
    page = show(model, X)
    degrees = pd.DataFrame(np.asarray(model.predict_proba(X)), X.index.astype(str))
    saved = pd.read_csv(download(page, "#members"), dtype={0: str}, index_col=0)
    ranked = -np.sort(-degrees.loc[saved.index].to_numpy())
    np.testing.assert_allclose(saved.filter(like="membership"), ranked, atol=1e-6)
    for name, text, _ in lines(page, "#members"):
        assert numbers(text)[:2] == pytest.approx([0, 100 * degrees.loc[name, 0]], abs=0.11)
    name, _, score, causes = lines(page, "#unusual")[0]
    parts = model.contributions(X).iloc[7]
    assert (name, causes.split()[0]) == (str(X.index[7]), "x1")
    assert numbers(causes.split()[1]) == pytest.approx([100 * parts["x1"] / parts.sum()], abs=0.11)
    assert_true_digits(score, [-parts.sum()])
    assert {"noise left out", "extra supplementary"} <= {n for n, *_ in lines(page, "#importances")}


def test_a_supervised_map_shows_what_a_cell_predicts(show):
    made = make_intervals(150, 3, 3, random_state=0)
    X, y = made.data.iloc[:, 1:], made.data.iloc[:, 0]
    classifier = symsom.SOMClassifier((3, 4)).fit(X, made.target)
    page = show(classifier, X, made.target)
    page.mouse.click(*place(page, classifier.som_, 5))
    expected = classifier.targets_.iloc[5].idxmax()
    assert page.inner_text("#prediction") == f"Predicted class: {expected}"
    regressor = symsom.SOMRegressor((3, 4)).fit(X, y)
    page = show(regressor, X)
    page.mouse.click(*place(page, regressor.som_, 5))
    target = regressor.targets_[5]
    assert_true_digits(page.inner_text("#prediction"), [target.mid, target.length])


def test_beyond_the_limit_rows_are_counted_and_small_units_listed(show, monkeypatch):
    monkeypatch.setattr("symsom._report.rows.MAX_ROWS", 500)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 2)))
    X.iloc[-1] = 1e3
    model = symsom.KMeans(3, init=X.iloc[[0, 1, -1]], max_iter=1, weighting=None).fit(X)
    page = show(model, X)
    assert numbers(page.inner_text("#place"))[0] == np.bincount(model.labels_)[0]
    assert "are listed" in page.inner_text("#place")
    search(page, "29999\n")
    assert members(page) == ["29999"]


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
    som = symsom.SOM((3, 4)).fit(made.data)
    expected = show(som, made.data, made.target).inner_text("body")
    classes = dd.from_pandas(made.target, npartitions=2)
    assert show(som, lazy, classes).inner_text("body") == expected
