"""Give up threads while other work keeps them from their cores.

A parallel loop waits for its slowest thread, so one that has no core costs more than it adds. No
result depends on the number of threads, which can therefore change from one kernel to the next.
"""

import os
from contextlib import suppress
from math import ceil
from time import monotonic

WINDOW = 0.012  # seconds: a few of the scheduler's turns
MAX_WAITING = 0.3  # threads, on average over a window
# Seconds before all the threads are tried again. The pause grows while the cores stay busy.
MIN_PAUSE, MAX_PAUSE = 0.05, 2.0


def seconds_waited() -> float:
    """Return how long this process's threads have waited for a core. Only Linux tells."""
    nanoseconds = 0
    with suppress(OSError):  # or a thread has just ended
        for thread in os.listdir("/proc/self/task"):
            with open(f"/proc/self/task/{thread}/schedstat", "rb", buffering=0) as counts:
                nanoseconds += int(counts.read().split()[1])
    return nanoseconds * 1e-9


class Throttle:
    def __init__(self) -> None:
        self.given_up, self.pause = 0, MIN_PAUSE
        self.checked = self.next_check = self.retry = 0.0
        self.waited = float("inf")

    def __call__(self, wanted: int) -> int:
        """Return how many of the wanted threads to use now."""
        if wanted > 1 and (now := monotonic()) >= self.next_check:
            self._check(now, wanted)
        return max(1, wanted - self.given_up)

    def _check(self, now: float, wanted: int) -> None:
        waited = seconds_waited()
        waiting = (waited - self.waited) / max(now - self.checked, WINDOW)
        if waiting > MAX_WAITING and self.given_up < wanted - 1:
            self.given_up += ceil(waiting - MAX_WAITING)
            self.retry, self.pause = now + self.pause, min(4 * self.pause, MAX_PAUSE)
        elif now >= self.retry:
            self.given_up = 0
            if now >= self.retry + MAX_PAUSE:
                self.pause = MIN_PAUSE
        # Among very many threads, asking must not take long itself.
        self.checked, self.waited = now, waited
        self.next_check = now + min(max(WINDOW, 100 * (monotonic() - now)), 10 * WINDOW)
