"""How many threads the kernels may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import RLock

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from .contention import Throttle
from .cpu import openmp_threads

MAX_THREADS = 256

_n_jobs: ContextVar[int | None] = ContextVar("n_jobs", default=None)
_usable_cores = cache(cpu_count)  # it counts affinity masks and container quotas
_thread_pools = cache(ThreadpoolController)
_throttle = Throttle()
_blas_lock = RLock()
_forked = False


def _after_fork() -> None:
    global _forked, _blas_lock
    _forked, _blas_lock = True, RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def threads() -> int:
    """Return the number of threads for a kernel called now."""
    # A forked child hangs if it wakes OpenMP threads that stayed behind in its parent.
    if _forked:
        return 1
    n_jobs = _n_jobs.get() or -1
    if n_jobs > 0:
        return min(n_jobs, MAX_THREADS)
    return _throttle(min(openmp_threads(), _usable_cores() + 1 + n_jobs))


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    token = _n_jobs.set(n_jobs)
    try:
        yield
    finally:
        _n_jobs.reset(token)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run BLAS on one thread: its sums then keep one order, and no idle thread spins."""
    # The limit is global, so overlapping users would restore each other's.
    with _blas_lock, _thread_pools().limit(limits=1, user_api="blas"):
        yield
