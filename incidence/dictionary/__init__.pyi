from .arrangement import Arrangement
from .bounds import least_atoms, least_signals
from .consensus import ransac
from .fitted import FittedDictionary, fitted_dictionary
from .generic import GenericDictionary, generic_dictionary
from .identification import Identifiability, identifiability
from .pipeline import SubspaceDictionary, subspace_dictionary
from .planted import balanced_supports, recovery_error, signals_on
from .polishing import RobustDictionary, polish
from .result import Dictionary
from .spanning import SpanningSet, spanning_set
from .vanishing import gpca

__all__ = [
    "Arrangement",
    "Dictionary",
    "FittedDictionary",
    "GenericDictionary",
    "Identifiability",
    "RobustDictionary",
    "SpanningSet",
    "SubspaceDictionary",
    "balanced_supports",
    "fitted_dictionary",
    "generic_dictionary",
    "gpca",
    "identifiability",
    "least_atoms",
    "least_signals",
    "polish",
    "ransac",
    "recovery_error",
    "signals_on",
    "spanning_set",
    "subspace_dictionary",
]
