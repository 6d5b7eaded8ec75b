from . import datasets as datasets
from . import metrics as metrics
from . import plot as plot
from ._embedding import _C_API as _C_API
from ._estimators import SOM as SOM
from ._estimators import FuzzyCMeans as FuzzyCMeans
from ._estimators import KMeans as KMeans
from ._installation import get_include as get_include
from ._installation import show_config as show_config
from ._report import report as report
from ._saving import load as load
from ._saving import save as save
from .distances import InnerProduct as InnerProduct
from .distances import Minkowski as Minkowski
from .distances import Separable as Separable
from .grid import Grid as Grid
from .io import read_table as read_table
from .io import write_table as write_table
from .table import Histogram as Histogram
from .table import HistogramArray as HistogramArray
from .table import HistogramDtype as HistogramDtype
from .table import Modal as Modal
from .table import ModalArray as ModalArray
from .table import ModalDtype as ModalDtype
from .table import aggregate as aggregate
from .table import as_symbolic as as_symbolic

__version__: str
