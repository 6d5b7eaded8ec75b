"""The hot loops. This module is built once per CPU target; each included file has one job."""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport INFINITY, NAN, fabs, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from symsom._kernels.simd cimport *

include "support.pxi"
include "elementary.pxi"
include "columns.pxi"
include "histograms.pxi"
include "smoothing.pxi"
include "costs.pxi"
include "moments.pxi"
include "means.pxi"
include "screen.pxi"
include "lifting.pxi"
include "ranking.pxi"
include "pruning.pxi"
include "judge.pxi"
include "assign.pxi"
include "bounds.pxi"
include "fuzzy.pxi"
include "medians.pxi"
include "ladder.pxi"
include "searches.pxi"
include "seeding.pxi"
include "online.pxi"
include "api.pxi"
