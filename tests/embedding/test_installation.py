"""What an installation says about itself."""

import os
import subprocess
import sys

import symsom
from symsom._kernels import cpu, target


def test_show_config_reports_the_settings_in_force():
    settings = {**os.environ, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", "import symsom; symsom.show_config()"]
    printed = subprocess.check_output(command, env=settings, text=True)
    facts = dict(line.split(": ") for line in printed.splitlines())
    assert facts["symsom"] == symsom.__version__
    assert facts["CPU target"].startswith(f"{target} (")
    assert facts["threads"] == "1"
    assert facts["OpenMP"].isdigit() == bool(cpu.openmp_version())
