"""Tools that walk the package import every module in it, and none may crash the interpreter."""

import pkgutil
import platform
import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec

import pytest

import symsom

IMPORT = """
import importlib, sys
for name in sys.argv[1:]:
    print(name, file=sys.stderr, flush=True)
    importlib.import_module(name)
print(sys.modules["symsom._kernels"].target)
"""


def import_all(names, *emulator):
    command = [*emulator, sys.executable, "-P", "-c", IMPORT, *names]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def modules():
    return [module.name for module in pkgutil.walk_packages(symsom.__path__, "symsom.")]


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("qemu-x86_64"),
    reason="needs QEMU's user mode on Linux x86-64 (Debian: qemu-user)",
)
def test_a_processor_without_avx(modules, monkeypatch):
    monkeypatch.delenv("SYMSOM_TARGET", raising=False)
    # The others hold no machine code of ours, and would take a minute to import pandas and SciPy.
    compiled = [
        name
        for name in modules
        if name.startswith("symsom._kernels")
        or find_spec(name).origin.endswith(tuple(EXTENSION_SUFFIXES))
    ]
    assert import_all(compiled, "qemu-x86_64", "-cpu", "Nehalem") == "baseline"


def test_this_processor(modules):
    pytest.importorskip("dask")
    pytest.importorskip("matplotlib")
    assert "symsom.__main__" in modules
    import_all(modules)
