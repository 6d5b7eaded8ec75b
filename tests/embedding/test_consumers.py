"""Code that is compiled against the installed header: the docs' examples, and a probe."""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np
import pytest
from embedding.binding import intervals
from numpy.testing import assert_allclose, assert_array_equal

import symsom
from symsom._kernels import cpu

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler"
)

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
HEADER = Path(symsom.get_include(), "symsom.h")
STRICT = "-Wall", "-Werror", f"-I{sysconfig.get_path('include')}"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=90, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def load(folder, name):
    spec = spec_from_file_location(name, next(folder.glob(f"{name}.*so")))
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def compile_extension(source, headers, folder):
    target = folder / f"{source.stem}.so"
    run("cc", *STRICT, f"-I{headers}", "-shared", "-fPIC", "-pthread", source, "-o", target)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    tools = {**os.environ, "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    run("meson", "setup", folder, EXAMPLES, "-Ddebug=false", env=tools)
    run("meson", "compile", "-C", folder, env=tools)
    return folder


def test_the_c_extension(examples):
    X = intervals(500, gaps=0.1)
    som, predict = symsom.SOM((4, 5)).fit(X), load(examples, "c_extension").predict
    assert_array_equal(np.frombuffer(predict(som, X), np.int32), som.predict(X))
    with pytest.raises(ValueError, match="lower > upper"):
        predict(som, -X)


def test_the_cython_extension(examples):
    X, prototypes = intervals(500), intervals(6)
    som = symsom.SOM((1, 6), weighting=None, scale=False, assignment="nearest", n_epochs=3)
    som.set_params(init=prototypes.copy(), radius=(4, 0.5)).fit(X)
    train = load(examples, "cython_extension").train
    train(X, prototypes, np.array([2, 1, 0.5]))
    assert_allclose(prototypes, som.prototypes_)
    assert_array_equal(train(X, prototypes, np.array([0.5])), som.labels_)
    with pytest.raises(ValueError, match="radius"):
        train(X, prototypes, np.array([-1.0]))


def test_the_program(examples, tmp_path):
    if not (examples / "classify").exists():
        pytest.skip("this Python has no library to embed")
    X = intervals(9000, gaps=0.001)
    som = symsom.SOM((4, 5), distance="hausdorff").fit(X[:500])
    symsom.save(som, tmp_path / "map.symsom")
    printed = run(
        examples / "classify",
        tmp_path / "map.symsom",
        input=" ".join(map(repr, X.ravel().tolist())),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert_array_equal(np.array(printed.split(), int), som.predict(X))


def test_a_newer_header_is_an_import_error(tmp_path):
    (tmp_path / "symsom.h").write_text(
        HEADER.read_text().replace("#define SYMSOM_API_VERSION ", "#define SYMSOM_API_VERSION 9")
    )
    compile_extension(EXAMPLES / "c_extension.c", tmp_path, tmp_path)
    with pytest.raises(ImportError, match=r"built for version 9.*upgrade symsom"):
        load(tmp_path, "c_extension")


@pytest.mark.parametrize("compiler, language, std", [("cc", "c", "c99"), ("c++", "c++", "c++11")])
def test_the_header_compiles_alone(compiler, language, std):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    flags = "-Wextra", f"-std={std}", f"-I{HEADER.parent}", "-fsyntax-only", "-x", language
    run(compiler, *STRICT, *flags, "-", input="#include <symsom.h>\n")


@pytest.mark.parametrize("threads", [1, 2])
def test_calls_need_no_gil_and_start_threads_only_when_asked(tmp_path, threads):
    compile_extension(Path(__file__).with_name("probe.c"), HEADER.parent, tmp_path)
    # In a process of its own, since a call that waited for the GIL would hang.
    script = f"import probe; print(probe.threads_started({threads}))"
    printed = run(sys.executable, "-c", f"import sys; sys.path += [{str(tmp_path)!r}]; {script}")
    assert int(printed) == (threads - 1 if cpu.openmp_version() else 0)
