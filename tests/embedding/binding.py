"""symsom.h through ctypes, written out anew: a change to the table's layout breaks it."""

import ctypes
from ctypes import CFUNCTYPE, PYFUNCTYPE, byref, c_char_p, c_double, c_int, c_size_t, c_void_p

import numpy as np

import symsom

OK, NULL_POINTER, BAD_SIZE, BAD_PARAMETER, BAD_CELL, NO_MEMORY = range(6)
EUCLIDEAN, CITYBLOCK, HAUSDORFF, WASSERSTEIN, KL, MINKOWSKI = range(6)


class Map(ctypes.Structure):
    _fields_ = (
        ("rows", c_size_t),
        ("columns", c_size_t),
        ("radius", c_double),
        ("hexagonal", c_int),
        ("by_neighborhood", c_int),
    )


NEW = CFUNCTYPE(c_int, c_int, c_double, c_void_p, c_void_p, c_size_t, c_size_t, c_void_p)
ON_ROWS = c_int, c_void_p, c_void_p, c_size_t, c_size_t, c_void_p


class Table(ctypes.Structure):
    _fields_ = (
        ("version", c_int),
        ("message", CFUNCTYPE(c_char_p, c_int)),
        ("model_from_estimator", PYFUNCTYPE(c_void_p, ctypes.py_object)),
        ("model_new", NEW),
        ("model_free", CFUNCTYPE(None, c_void_p)),
        ("model_shape", CFUNCTYPE(c_int, *[c_void_p] * 3)),
        ("predict", CFUNCTYPE(*ON_ROWS, c_int)),
        ("transform", CFUNCTYPE(*ON_ROWS, c_int)),
        ("check", CFUNCTYPE(*ON_ROWS)),
        ("trainer_new", NEW),
        ("trainer_free", CFUNCTYPE(None, c_void_p)),
        ("train_pass", CFUNCTYPE(c_int, *[c_void_p] * 6, c_int)),
    )


_pointer = PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
api = Table.from_address(_pointer(symsom._C_API, b"symsom._C_API"))


def at(array):
    return None if array is None else array.ctypes


class Model:
    def __init__(self, pointer):
        self.pointer, self.free = pointer, api.model_free
        units, width = c_size_t(), c_size_t()
        assert api.model_shape(pointer, byref(units), byref(width)) == OK
        self.units, self.width = units.value, width.value

    @classmethod
    def of(cls, estimator):
        return cls(api.model_from_estimator(estimator))

    @classmethod
    def new(cls, distance, p, prototypes, weights=None):
        pointer = c_void_p()
        sizes = prototypes.shape[:2]
        assert api.model_new(distance, p, at(prototypes), at(weights), *sizes, byref(pointer)) == OK
        return cls(pointer)

    def _fill(self, function, rows, out, threads):
        rows = np.ascontiguousarray(rows, float)
        assert function(self.pointer, at(rows), len(rows), self.width, at(out), threads) == OK
        return out

    def predict(self, rows, threads=1):
        return self._fill(api.predict, rows, np.full(len(rows), -9, np.int32), threads)

    def transform(self, rows, threads=1):
        return self._fill(api.transform, rows, np.full((len(rows), self.units), -9.0), threads)

    def __del__(self):
        self.free(self.pointer)


class Trainer:
    def __init__(self, distance, p, rows, weights=None):
        self.pointer, self.count, self.free = c_void_p(), len(rows), api.trainer_free
        sizes = rows.shape[:2]
        status = api.trainer_new(distance, p, at(rows), at(weights), *sizes, byref(self.pointer))
        assert status == OK

    def step(self, shape, prototypes, weights=None, threads=1):
        """Return the labels, the new prototypes and the dispersions."""
        results = np.empty(self.count, np.int32), prototypes.copy(), np.empty(prototypes.shape[:2])
        labels, moved, dispersions = map(at, results)
        status = api.train_pass(
            self.pointer, byref(shape), moved, at(weights), labels, dispersions, threads
        )
        assert status == OK
        return results

    def __del__(self):
        self.free(self.pointer)


def intervals(rows, variables=5, gaps=0.0, seed=0):
    """Positive intervals about a few centres. With gaps, row 3 has nothing in it."""
    rng = np.random.default_rng(seed)
    lower = rng.uniform(1, 20, (6, variables))[rng.integers(6, size=rows)]
    lower += rng.uniform(0, 4, lower.shape)
    X = np.stack([lower, lower + rng.uniform(0, 3, lower.shape)], axis=2)
    if gaps:
        X[rng.random(lower.shape) < gaps] = X[3] = np.nan
    return X
