"""Let the fetchers use the files under SYMSOM_TEST_DATA, if it is set, and not download them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def local_data() -> Iterator[None]:
    with TemporaryDirectory() as cache:
        if folder := os.environ.get("SYMSOM_TEST_DATA"):
            for path in Path(folder, "upstream").rglob("*.*"):
                if path.is_file():
                    shutil.copyfile(path, Path(cache, path.name))
            os.environ["SYMSOM_DATA"] = cache
        yield
