"""The command line. It loads the library only once the arguments are known to be sound."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence

from .arguments import READING, parse


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say("warning", message)
            from . import commands

            getattr(commands, arguments.command)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        _say("error", "interrupted")
        return 130
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except (ValueError, ImportError, MemoryError) as error:
        _say("error", str(error) or "there is not enough memory")
        return 1
    return 0


def _say(kind: str, message: object) -> None:
    """Print one line, in which the library's `select=` is the option `--select`."""
    keywords = "|".join([*READING, "format"]).replace("-", "_")
    text = " ".join(str(message).split())
    line = re.sub(rf'\b({keywords})=(\[[^]]*\]|"missing")?', _as_option, text)
    print(f"symsom: {kind}: {line}".replace("  ", " ").rstrip(), file=sys.stderr)


def _as_option(match: re.Match[str]) -> str:
    names = (match[2] or "").removeprefix('"missing"').strip("[]").replace(", ", " ")
    return f"--{match[1].replace('_', '-')} {names}"
