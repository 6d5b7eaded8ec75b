"""A Cython extension that trains a map with a loop of its own."""

import numpy as np

from libc.stdint cimport int32_t

from symsom cimport SYMSOM_EUCLIDEAN, SYMSOM_OK, symsom_api, symsom_import, symsom_map
from symsom cimport symsom_trainer

cdef const symsom_api* api = symsom_import()


cdef int check(int status) except -1 nogil:
    if status != SYMSOM_OK:
        raise ValueError(api.message(status).decode())
    return 0


def train(const double[:, :, ::1] rows, double[:, :, ::1] prototypes, const double[::1] radii):
    """Move a chain of prototypes, one pass for each radius. Return the last pass's labels."""
    if rows.shape[1] != prototypes.shape[1] or rows.shape[2] != 2 or prototypes.shape[2] != 2:
        raise ValueError("rows and prototypes must hold the same interval variables")
    cdef int32_t[::1] labels = np.full(len(rows), -1, np.int32)
    cdef symsom_map chain = symsom_map(1, len(prototypes), 0, False, False)
    cdef symsom_trainer* trainer
    cdef Py_ssize_t epoch
    check(api.trainer_new(
        SYMSOM_EUCLIDEAN, 0, &rows[0, 0, 0], NULL, len(rows), rows.shape[1], &trainer
    ))
    try:
        with nogil:
            for epoch in range(radii.shape[0]):
                chain.radius = radii[epoch]
                check(api.train_pass(
                    trainer, &chain, &prototypes[0, 0, 0], NULL, &labels[0], NULL, 1
                ))
    finally:
        api.trainer_free(trainer)
    return np.asarray(labels)
