"""Run the command line as `python -m symsom`."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
