from .counting import count_realizations
from .every import realizations
from .one import realize
from .planning import Plan, plan
from .results import Count, NoRealizationError, Realization, Realizations

__all__ = [
    "Count",
    "NoRealizationError",
    "Plan",
    "Realization",
    "Realizations",
    "count_realizations",
    "plan",
    "realizations",
    "realize",
]
