"""The C interface beside scikit-learn and symsom's own estimator, on a 10 x 10 map of 12 intervals.

It is called through ctypes, which adds about a microsecond.
"""

from functools import partial
from timeit import repeat

import numpy as np
from embedding.binding import Model, api, intervals
from sklearn.cluster import KMeans
from timing import header, row

import symsom


def microseconds(call, number):
    return f"{min(repeat(call, number=number, repeat=7)) / number * 1e6:,.1f}"


if __name__ == "__main__":
    X = intervals(100_000, 12)
    flat, labels = X.reshape(len(X), -1), np.empty(len(X), np.int32)
    som = symsom.SOM((10, 10), n_jobs=1).fit(X[:5000])
    peer = KMeans(100, n_init=1, random_state=0).fit(flat[:5000])
    model = Model.of(som)

    header("rows to predict", "C, one thread, µs", "SOM, one thread, µs", "scikit-learn, µs")
    for rows, number in (1, 500), (100, 200), (100_000, 3):
        calls = (
            partial(api.predict, model.pointer, X.ctypes.data, rows, 24, labels.ctypes.data, 1),
            partial(som.predict, X[:rows]),
            partial(peer.predict, flat[:rows]),
        )
        row(f"{rows:,}", *(microseconds(call, number) for call in calls))
        assert (labels[:rows] == som.predict(X[:rows])).all()
