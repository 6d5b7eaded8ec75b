"""What Python calls in the compiled modules."""

# ruff: noqa: F401

from .assignment import assign
from .capi import c_api
from .columns import extent, inspect, interleave, largest_value
from .costs import costs, seed_totals, take_seeds
from .fuzzy import assign_fuzzy, fuzzify
from .histograms import project_histograms
from .host import set_codings
from .losses import divergences, kl_losses, loss_sums
from .medians import fill_bins, fuzzy_medians, half
from .minkowski import SortedRows
from .moments import amend, dispersions, means, moments, unreached
from .online import follow
from .quantization import features, quantize
from .quantized_search import assign_quantized
from .smoothing import gaussian, reach, smooth
