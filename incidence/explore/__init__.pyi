from .batches import edges_text, parse_edges
from .catalogue import hidden_dependencies
from .conjectures import Trial, find_counterexample
from .enumeration import Enumeration
from .files import File
from .least import LeastData, Split, least_data, least_data_table, lower_bound, splits
from .phases import transitions
from .position import GeneralData, general_position_data, in_general_position
from .records import Record
from .sampling import Sample, random_tight
from .spectra import Spectrum, circulant, circulant_formula, realization_spectra
from .supports import least_supports, marks
from .survey import Census, census
from .sweeps import sweep
from .tables import Table
from .weights import MaxWeight, max_weight, max_weights

__all__ = [
    "Census",
    "Enumeration",
    "File",
    "GeneralData",
    "LeastData",
    "MaxWeight",
    "Record",
    "Sample",
    "Spectrum",
    "Split",
    "Table",
    "Trial",
    "census",
    "circulant",
    "circulant_formula",
    "edges_text",
    "find_counterexample",
    "general_position_data",
    "hidden_dependencies",
    "in_general_position",
    "least_data",
    "least_data_table",
    "least_supports",
    "lower_bound",
    "marks",
    "max_weight",
    "max_weights",
    "parse_edges",
    "random_tight",
    "realization_spectra",
    "splits",
    "sweep",
    "transitions",
]
