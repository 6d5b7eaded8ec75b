"""Principal components of a sample."""

import numpy as np
from scipy.linalg import eigh, lu, qr

from .._kernels import serial_blas
from .._types import Floats


def leading_subspace(values: np.ndarray, rank: int) -> Floats:
    """Return orthonormal (columns, rank) axes, near the leading ones and in their order.

    Two steps of subspace iteration, from some of the rows. No row counts by its length.
    """
    values = np.nan_to_num(values)
    values /= np.abs(values).max(axis=1, keepdims=True) + 1e-30
    with serial_blas():
        axes = values[np.linspace(0, len(values) - 1, rank).astype(int)].T
        axes = lu(values.T @ (values @ axes), permute_l=True, check_finite=False)[0]
        axes = qr((values.T @ (values @ axes)).astype(float), mode="economic")[0]
        scores = values @ axes.astype(values.dtype)
        return axes @ eigh((scores.T @ scores).astype(float))[1][:, ::-1]
