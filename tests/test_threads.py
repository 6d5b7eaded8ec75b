"""Living among other threads and processes: limits, the GIL, fork and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from samples import intervals
from threadpoolctl import threadpool_limits

from symsom import SOM
from symsom._kernels import contention, kernels, threads, using_threads

PRELUDE = """
import os, symsom
X = symsom.datasets.make_intervals(60_000, as_frame=False, random_state=0).data
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(script, **options):
    return subprocess.Popen(
        [sys.executable, "-P", "-c", PRELUDE + script], text=True, stdout=subprocess.PIPE, **options
    )


def test_n_jobs_reaches_the_kernels(monkeypatch):
    asked, assign = set(), kernels.assign
    monkeypatch.setattr(kernels, "assign", lambda *given: asked.add(given[-1]) or assign(*given))
    SOM((2, 2), n_jobs=3).fit(intervals()).predict(intervals())
    assert asked == {3}


def test_threadpoolctl_limits_the_default():
    with threadpool_limits(1):
        assert threads() == 1


def test_a_cpu_quota_limits_the_default(monkeypatch):
    monkeypatch.setattr(sys.modules["symsom._kernels.threads"], "_usable_cores", lambda: 1)
    for n_jobs in None, -1, -5:
        with using_threads(n_jobs):
            assert threads() == 1


def test_threads_are_given_up_while_they_wait_for_cores(monkeypatch):
    clock = {"now": 0.0, "waited": 0.0}
    monkeypatch.setattr(contention, "monotonic", lambda: clock["now"])
    monkeypatch.setattr(contention, "seconds_waited", lambda: clock["waited"])
    throttle = contention.Throttle()

    def used_for(seconds, free_cores):
        used = []
        for _ in range(seconds * 1000):
            used.append(throttle(8))
            clock["now"] += 1e-3
            clock["waited"] += 1e-3 * max(0, used[-1] - free_cores)
        return used

    assert set(used_for(1, 8)) == {8}
    assert used_for(10, 3).count(3) > 9500
    assert set(used_for(3, 8)[-500:]) == {8}


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="needs Linux's accounts")
def test_waiting_for_a_core_is_seen():
    before = contention.seconds_waited()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: SOM((5, 5), n_jobs=2).fit(intervals(2000)), range(8)))
        assert contention.seconds_waited() > before


def test_the_kernels_release_the_gil():
    X = intervals(100_000, 8)
    som, progress = SOM((30, 30), n_epochs=1, n_jobs=1).fit(X[:2000]), []
    costs, values = som._fitted.costs, X.reshape(len(X), -1)[:20_000]
    gate = threading.Lock()
    gate.acquire()
    other = threading.Thread(target=lambda: gate.acquire() and progress.append("ran"))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # so the other thread runs only if the kernel lets go
    try:
        gate.release()
        kernels.costs(costs, 0, values, False, 1)
        seen = list(progress)
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert seen == ["ran"]


def test_fits_in_several_threads_agree():
    X = intervals(5000)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: SOM((8, 8)).fit(X).labels_, range(4))
    for labels in others:
        assert_array_equal(labels, first)


@posix
def test_a_forked_child_can_train():
    script = """
fit = lambda: symsom.SOM((8, 8), n_epochs=3, n_jobs=2).fit(X).criterion_
expected = fit()
if os.fork() == 0:
    import signal
    signal.alarm(30)
    print(fit() == expected, flush=True)
    os._exit(0)
os.wait()
"""
    assert python(script).communicate(timeout=120)[0] == "True\n"


@posix
def test_ctrl_c_stops_a_long_fit_and_keeps_the_last_one():
    script = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
som = symsom.SOM((40, 40), n_epochs=1).fit(X[:2000])
print("started", flush=True)
try:
    som.set_params(n_epochs=100_000).fit(X)
except KeyboardInterrupt:
    print(len(som.labels_))
"""
    with python(script) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[0] == "2000\n"
        finally:
            process.kill()
