# shellcheck shell=bash
# What the scripts in this folder share. They source it, and then run from the checkout's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
# Without bytecode, each test that starts a Python would compile pandas and scikit-learn again.
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

KERNEL_TESTS=(tests/test_kernels.py tests/test_equations.py tests/embedding/test_c_functions.py)

step() { printf '\n== %s\n' "$*"; }

# uv has an environment of its own, so the others hold only what they are meant to.
uv() {
    if [ ! -x "$root/.venv-uv/bin/uv" ]; then
        "${PYTHON:-python3}" -m venv "$root/.venv-uv"
        "$root/.venv-uv/bin/python" -m pip install --quiet uv
    fi
    "$root/.venv-uv/bin/uv" --quiet "$@"
}

# enter FOLDER [PYTHON]: activate an environment, after making it if need be.
enter() {
    [ -x "$1/bin/python" ] || "${2:-${PYTHON:-python3}}" -m venv --without-pip "$1"
    # shellcheck disable=SC1091
    . "$1/bin/activate"
}

# PYTHONSAFEPATH keeps the source folder from hiding the installed package, in subprocesses too.
# Idle OpenMP threads must not spin, since pytest's workers share the cores.
run_pytest() { PYTHONSAFEPATH=1 OMP_WAIT_POLICY=passive python -m pytest -q -n auto "$@"; }

# The tests, and the examples in the installed package's docstrings.
test_all() { run_pytest --doctest-modules --pyargs ./tests symsom; }

# test_targets SKIP: the kernels' tests on each CPU target of this machine but the first SKIP.
test_targets() {
    local targets target
    targets=$(python -P -c "from symsom._kernels import supported_targets as s; print(*s()[$1:])")
    for target in $targets; do
        step "The kernels on $target"
        SYMSOM_TARGET=$target run_pytest "${KERNEL_TESTS[@]}"
    done
}
