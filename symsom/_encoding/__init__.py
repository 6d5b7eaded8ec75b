"""Tables as plain columns grouped by variable, which is all that the kernels know."""

from .encoding import Encoding
from .inputs import as_table, is_lazy, take_rows
from .variables import Coding, Loss

__all__ = ["Coding", "Encoding", "Loss", "as_table", "is_lazy", "take_rows"]
