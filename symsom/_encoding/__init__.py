"""Tables as plain columns grouped by variable, which is all that the kernels know."""

from .encoding import Encoding
from .inputs import (
    Inputs,
    as_table,
    check_in_memory,
    is_lazy,
    read_input,
    record_columns,
    take_rows,
)
from .variables import Coding, Loss

__all__ = [
    "Coding",
    "Encoding",
    "Inputs",
    "Loss",
    "as_table",
    "check_in_memory",
    "is_lazy",
    "read_input",
    "record_columns",
    "take_rows",
]
