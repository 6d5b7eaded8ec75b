"""Time the C interface beside scikit-learn and symsom's own estimator. It calls through ctypes,
which adds about a microsecond. Usage: python ci/time_c_interface.py
"""

import sys
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
from sklearn.cluster import KMeans

import symsom

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from embedding.binding import Model, api, intervals


def microseconds(call, number):
    return min(repeat(call, number=number, repeat=7)) / number * 1e6


X = intervals(100_000, 12)
flat, labels = X.reshape(len(X), -1), np.empty(len(X), np.int32)
som = symsom.SOM((10, 10), n_jobs=1).fit(X[:5000])
peer = KMeans(100, n_init=1, random_state=0).fit(flat[:5000])
model = Model.of(som)

print("10 x 10 map, 12 interval variables; microseconds a call")
print(f"{'rows':>8}{'C, 1 thread':>14}{'SOM, 1 thread':>16}{'scikit-learn':>15}")
for rows, number in (1, 500), (100, 200), (100_000, 3):
    calls = (
        partial(api.predict, model.pointer, X.ctypes.data, rows, 24, labels.ctypes.data, 1),
        partial(som.predict, X[:rows]),
        partial(peer.predict, flat[:rows]),
    )
    c, ours, theirs = (microseconds(call, number) for call in calls)
    assert (labels[:rows] == som.predict(X[:rows])).all()
    print(f"{rows:>8,}{c:>14,.1f}{ours:>16,.1f}{theirs:>15,.1f}")
