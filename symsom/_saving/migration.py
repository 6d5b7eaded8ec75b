"""Bring the contents of an older file up to the present format."""

from functools import partial

import numpy as np

from ..distances import resolve
from .archive import Arrays, Record, take
from .state import restore_encoding
from .values import Unpack


def from_format_1(manifest: Record, arrays: Arrays, unpack: Unpack) -> None:
    """Format 1 kept the scaled dispersions and their scales, where format 2 keeps the unscaled.

    What else it lacks has a default. The rows of a stream's warm-up, which it held, are still read.
    """
    record, stream = manifest["criterion"], manifest["stream"]
    stream["skipped"] = 0
    record |= {"scale": stream.pop("scale"), "reg": stream.pop("reg"), "inputs": [[], []]}
    # Unpacking uses up the arrays, which the model itself will want.
    peek = partial(unpack, arrays=dict(arrays))
    layout = restore_encoding(record, peek, resolve(peek(record["distance"]))).layout
    lead = np.unique(layout.group, return_index=True)[1]
    scales = (take(arrays, "gains", layout.factors.shape) / layout.factors)[lead]
    arrays["overall"] = take(arrays, "dispersion", lead.shape) / np.where(scales, scales, 1)
