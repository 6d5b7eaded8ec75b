"""Facts about this installation."""

from pathlib import Path

from . import __version__


def get_include() -> str:
    """Return the folder that holds ``symsom.h``, for a C compiler's include path.

    Returns
    -------
    str
    """
    return str(Path(__file__).with_name("include"))


def show_config() -> None:
    """Print the version, the CPU target in use, OpenMP's version and the default thread count."""
    # Here, so that a build system which only wants the header loads no kernel.
    from ._kernels import cpu, supported_targets, target, threads

    openmp = cpu.openmp_version()
    print(f"symsom: {__version__}")
    print(f"CPU target: {target} (this processor runs {', '.join(supported_targets())})")
    print(f"OpenMP: {openmp or 'not built in'}")
    print(f"threads: {threads()}")
