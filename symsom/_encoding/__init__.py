"""Tables as plain columns grouped by variable, which is all that the kernels know."""

from .encoding import Encoding
from .inputs import Inputs, as_table, is_lazy, read_input, take_rows
from .variables import Coding, Loss

__all__ = ["Coding", "Encoding", "Inputs", "Loss", "as_table", "is_lazy", "read_input", "take_rows"]
