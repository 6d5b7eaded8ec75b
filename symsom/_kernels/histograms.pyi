from typing import Any

from .._types import Floats

def project_histograms(
    cells: Any, levels: Floats, threads: int, errors: Floats | None = None
) -> Floats: ...
