"""Time rivals side by side, and print Markdown tables."""

import time


def race(contenders, rounds=5):
    """Return each contender's best time in seconds. They take turns, so drift hits all alike."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            time.sleep(0.15)  # the last contender's idle threads spin for a while
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def two_digits(number):
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


def ms(seconds):
    return two_digits(seconds * 1e3)


def ratio(number):
    return two_digits(number) + "x"
