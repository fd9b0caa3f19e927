"""Dictionaries by geometry: section 6 of the paper. Signals and atoms are rows."""

from incidence.dictionary.bounds import least_atoms, least_signals
from incidence.dictionary.fitted import FittedDictionary, fitted_dictionary
from incidence.dictionary.generic import GenericDictionary, generic_dictionary
from incidence.dictionary.identification import Identifiability, identifiability
from incidence.dictionary.planted import balanced_supports, recovery_error, signals_on
from incidence.dictionary.polishing import RobustDictionary, polish
from incidence.dictionary.result import Dictionary

__all__ = [
    "Dictionary",
    "FittedDictionary",
    "GenericDictionary",
    "Identifiability",
    "RobustDictionary",
    "balanced_supports",
    "fitted_dictionary",
    "generic_dictionary",
    "identifiability",
    "least_atoms",
    "least_signals",
    "polish",
    "recovery_error",
    "signals_on",
]
