from . import frameworks
from .addition import pins_to_add
from .certificates import certificate
from .choice import Choice
from .dependence import DependentSet, dependent_pins
from .evidence import parse_certificates
from .explanation import Explanation, explain
from .generic import pebble_orientation
from .obstructions import Obstruction, find_obstruction
from .rank import Rank, fixed_vertices, generic_rank, independent_rows
from .removal import pins_to_remove
from .repairs import Repair, repair
from .theorem import Theorem12, theorem12
from .verdict import Verdict, check
from .verification import Verification, verify

__all__ = [
    "Choice",
    "DependentSet",
    "Explanation",
    "Obstruction",
    "Rank",
    "Repair",
    "Theorem12",
    "Verdict",
    "Verification",
    "certificate",
    "check",
    "dependent_pins",
    "explain",
    "find_obstruction",
    "fixed_vertices",
    "frameworks",
    "generic_rank",
    "independent_rows",
    "parse_certificates",
    "pebble_orientation",
    "pins_to_add",
    "pins_to_remove",
    "repair",
    "theorem12",
    "verify",
]
