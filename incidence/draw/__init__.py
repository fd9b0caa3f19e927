"""Pictures of systems, plans and dictionaries. Each function takes and returns matplotlib axes."""

from incidence.draw.copies import maps
from incidence.draw.dictionaries import atoms, learning_curve
from incidence.draw.flexes import flex
from incidence.draw.frameworks import explanation, framework, hypergraph
from incidence.draw.game import pebble_game, pebble_position
from incidence.draw.matrices import matrix
from incidence.draw.panels import realizations
from incidence.draw.plans import plan
from incidence.draw.saving import save

__all__ = [
    "atoms",
    "explanation",
    "flex",
    "framework",
    "hypergraph",
    "learning_curve",
    "maps",
    "matrix",
    "pebble_game",
    "pebble_position",
    "plan",
    "realizations",
    "save",
]
