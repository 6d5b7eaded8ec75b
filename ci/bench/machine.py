"""Print the hardware and the versions that a run's figures belong to."""

import platform
from importlib.metadata import version
from pathlib import Path

from joblib import cpu_count
from timing import header, row

import symsom

PACKAGES = (
    "numpy scipy pandas pyarrow scikit-learn matplotlib "
    "torch fastersom superkmeans xpysom minisom somoclu fuzzy-c-means"
)


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


if __name__ == "__main__":
    print("## machine")
    header("part", "as run")
    row("processor", f"{processor()}, {cpu_count()} CPUs")
    row("system", f"{platform.system()} {platform.machine()}, Python {platform.python_version()}")
    row("packages", ", ".join(f"{name} {version(name)}" for name in PACKAGES.split()))
    print("\n```text")
    symsom.show_config()
    print("```")
