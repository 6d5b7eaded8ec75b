"""Data sets that need no download."""

from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.utils import Bunch, check_random_state, check_scalar

from .._types import Floats

MAX_CELLS = 10**9


def make_intervals(
    n_samples: int = 500,
    n_variables: int = 12,
    n_clusters: int = 20,
    *,
    cluster_std: float = 1.0,
    n_noise_variables: int = 0,
    as_frame: bool = True,
    random_state: int | np.random.RandomState | None = None,
) -> Bunch:
    """Generate intervals whose centres form Gaussian clusters.

    The clusters' means are drawn from N(0, 3²) and the half-widths from U(0.1, 1).

    Parameters
    ----------
    n_samples, n_variables, n_clusters : int
        The table's size, of at most a billion cells. Clusters are of equal size, give or take a
        row, and are shuffled.
    cluster_std : float, default=1.0
        The standard deviation of the centres within a cluster.
    n_noise_variables : int, default=0
        How many of the variables, counted from the last, ignore the clusters. They have the
        same overall spread as the others.
    as_frame : bool, default=True
        Whether to return pandas objects or arrays.
    random_state : int or RandomState, optional
        The seed.

    Returns
    -------
    Bunch
        ``data``, a DataFrame of interval columns or an (n_samples, n_variables, 2) array of
        bounds; ``target``, each row's cluster; and ``DESCR``.

    Examples
    --------
    >>> from symsom.datasets import make_intervals
    >>> list(make_intervals(100, 3, 2, n_noise_variables=1, random_state=0).data)
    ['x0', 'x1', 'noise2']
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(n_variables, "n_variables", Integral, min_val=1)
    check_scalar(n_clusters, "n_clusters", Integral, min_val=1)
    check_scalar(n_noise_variables, "n_noise_variables", Integral, min_val=0, max_val=n_variables)
    if max(int(n_samples), int(n_clusters)) * int(n_variables) > MAX_CELLS:
        raise ValueError(f"n_samples or n_clusters, times n_variables, is over {MAX_CELLS:,}")
    if not (isinstance(cluster_std, Real) and 0 <= cluster_std < np.inf):
        raise ValueError(f"cluster_std must be a finite number >= 0, got {cluster_std!r}")
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))

    n_informative = n_variables - n_noise_variables
    means = rng.normal(0, 3, (n_clusters, n_variables))
    target = rng.permutation(n_samples) % n_clusters
    centres = rng.normal(0, cluster_std, (n_samples, n_variables))
    centres[:, :n_informative] += means[target, :n_informative]
    centres[:, n_informative:] += rng.normal(0, 3, (n_samples, n_noise_variables))
    half_widths = rng.uniform(0.1, 1, centres.shape)
    bounds = np.empty((*centres.shape, 2))
    np.subtract(centres, half_widths, out=bounds[..., 0])
    np.add(centres, half_widths, out=bounds[..., 1])

    names = [f"x{j}" if j < n_informative else f"noise{j}" for j in range(n_variables)]
    return Bunch(
        data=interval_frame(bounds, names) if as_frame else bounds,
        target=pd.Series(target, name="cluster") if as_frame else target,
        DESCR=f"{n_samples} generated rows of {n_variables} intervals in {n_clusters} Gaussian "
        f"clusters. {n_noise_variables} of the variables are noise.",
    )


def load_breast_cancer_intervals(*, as_frame: bool = True) -> Bunch:
    """Load 569 breast biopsies as ten intervals, each from a measurement's mean to its worst.

    Parameters
    ----------
    as_frame : bool, default=True
        Whether to return pandas objects or arrays.

    Returns
    -------
    Bunch
        ``data``, a DataFrame of interval columns or a (569, 10, 2) array of bounds; ``target``,
        "malignant" or "benign"; ``feature_names``; and ``DESCR``.

    Examples
    --------
    >>> from symsom.datasets import load_breast_cancer_intervals
    >>> print(load_breast_cancer_intervals().data.loc[0, "radius"])
    [17.99, 25.38]
    """
    source = load_breast_cancer(as_frame=True)
    names = [name.removeprefix("mean ") for name in source.data if name.startswith("mean ")]
    bounds = np.stack(
        [source.data[[f"{bound} {name}" for name in names]] for bound in ("mean", "worst")], axis=-1
    )
    target = source.target_names[source.target]
    return Bunch(
        data=interval_frame(bounds, names) if as_frame else bounds,
        target=pd.Series(target, name="diagnosis", dtype="category") if as_frame else target,
        feature_names=names,
        DESCR="Breast cancer intervals: 569 biopsies x 10 intervals, 212 malignant and 357 benign."
        "\n\nEach interval describes one measurement of the cell nuclei in an image. It runs from "
        "their mean to their worst value, which is the mean of the three largest."
        "\n\nSource: Breast Cancer Wisconsin (Diagnostic), by W. H. Wolberg, W. N. Street and "
        "O. L. Mangasarian, UCI Machine Learning Repository, as shipped with scikit-learn.",
    )


def interval_frame(
    bounds: Floats, names: Sequence[str], index: pd.Index | None = None
) -> pd.DataFrame:
    """Turn (n, p, 2) bounds into a table of interval columns."""
    columns = {
        name: pd.arrays.IntervalArray.from_arrays(*bounds[:, j].T.copy(), closed="both")
        for j, name in enumerate(names)
    }
    return pd.DataFrame(columns, index=index, copy=False)
