from . import dictionary, draw, explore, formats, model, realization, rigidity, sparse, symbolic
from .errors import InputError, LimitError, NoAnswerError
from .formats import load, load_all, save
from .model import Framework, System
from .realization import NoRealizationError, count_realizations, plan, realizations, realize
from .rigidity import certificate, check, explain, repair, verify

__all__ = [
    "Framework",
    "InputError",
    "LimitError",
    "NoAnswerError",
    "NoRealizationError",
    "System",
    "certificate",
    "check",
    "count_realizations",
    "dictionary",
    "draw",
    "explain",
    "explore",
    "formats",
    "load",
    "load_all",
    "model",
    "plan",
    "realization",
    "realizations",
    "realize",
    "repair",
    "rigidity",
    "save",
    "sparse",
    "symbolic",
    "verify",
]
