"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a pipe or a device, which must stay one
        with TemporaryDirectory() as folder:
            yield (draft := Path(folder, target.name))
            with draft.open("rb") as content, target.open("wb") as stream:
                shutil.copyfileobj(content, stream)
        return
    target = target.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    draft = draft_in(target.parent).with_suffix(target.suffix)
    try:
        if target.exists():
            draft.touch(0o600)  # until it is complete, and gets the old file's mode
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def draft_in(folder: Path) -> Path:
    """Return an unused name. On Windows, what tempfile makes would be the owner's alone."""
    return folder / f".symsom-{secrets.token_hex(8)}"
