"""Print the tables of docs/de-carvalho.md: python ci/figures/de_carvalho.py"""

import time

import numpy as np
from local_data import local_data

from symsom import SOM, KMeans, datasets
from symsom.metrics import corrected_rand

# From the slides: the grid, and for each T_max the corrected Rand without and with weights.
SLIDES = {
    "fish": (
        (2, 3),
        [1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
        [0.002, -0.140, -0.120, -0.052, -0.104, 0.057],
        [-0.033, 0.500, 0.093, 0.043, 0.120, 0.120],
    ),
    "cars": (
        (2, 5),
        [2.0, 3.0, 3.5, 5.0, 9.0, 13.0],
        [0.299, 0.310, 0.315, 0.253, 0.333, 0.269],
        [0.318, 0.510, 0.583, 0.392, 0.615, 0.392],
    ),
    "cities": (
        (2, 8),
        [3.5, 4.5, 6.0, 8.5, 15.5, 22.0],
        [0.170, 0.213, 0.266, 0.415, 0.408, 0.295],
        [0.295, 0.558, 0.487, 0.686, 0.839, 0.825],
    ),
}
SEEDS = 10


def load() -> dict:
    fish, cars = datasets.fetch_fish(), datasets.fetch_cars()
    cities = datasets.fetch_city_temperatures()
    X = cities.data.drop(["Nairobi", "Singapore", "Tehran"])
    # Mauritius stands in for the unlisted city, and is tropical.
    temperate = cities.target[X.index] == 2
    return {
        "fish": (fish.data, fish.target),
        "cars": (cars.data, cars.target),
        "cities": (X, temperate),
    }


def experiment(X, classes, grid, radii, seed: int) -> np.ndarray:
    """Return the corrected Rand at each radius, without weights and with them."""
    som = SOM(grid, scope="local", assignment="neighborhood", n_epochs=29, init="random")
    som.set_params(n_init=50, scale=False, reg=0, random_state=seed)
    scores = [
        corrected_rand(classes, som.set_params(weighting=w, radius=(t, 0.3)).fit_predict(X))
        for w in (None, "product")
        for t in radii
    ]
    return np.reshape(scores, (2, -1))


def table(heads: list[str], rows: list[list]) -> None:
    for row in heads, ["---"] * len(heads), *rows:
        print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else c for c in row), "|")
    print()


def main() -> None:
    with local_data():
        sets = load()
    heads = ["Slides, plain", "symsom, plain", "Slides, weighted", "symsom, weighted"]
    means, cuts, start = [], [], time.perf_counter()
    for name, (grid, radii, *his) in SLIDES.items():
        runs = np.array([experiment(*sets[name], grid, radii, seed) for seed in range(SEEDS)])
        ours, overall = runs[0], runs.mean(axis=2)
        lines = zip(map(str, radii), his[0], ours[0], his[1], ours[1], strict=True)
        table([f"T_max, {name}", *heads], list(lines))
        spans = [f"{m.mean():.3f} ({m.min():.3f} to {m.max():.3f})" for m in overall.T]
        means.append([name, np.mean(his[0]), spans[0], np.mean(his[1]), spans[1]])
    seconds = (time.perf_counter() - start) / SEEDS
    table(["Table", *heads], means)

    for name, (X, classes) in sets.items():
        k = classes.nunique()
        som = SOM(n_groups=k, random_state=0).fit(X)
        clusters = [KMeans(k, random_state=seed).fit_predict(X) for seed in range(SEEDS)]
        mean = np.mean([corrected_rand(classes, labels) for labels in clusters])
        scores = corrected_rand(classes, som.groups_), mean
        cuts.append(
            [name, "{} x {}".format(*som.grid_.shape), str(k), max(SLIDES[name][3]), *scores]
        )
    table(["Table", "Grid", "k", "Slides' best", "Map's groups", "KMeans"], cuts)
    print(f"One seed's 36 fits of 50 restarts took {seconds:.2f} s.")


if __name__ == "__main__":
    main()
