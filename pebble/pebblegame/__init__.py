"""Hypergraphs, the pebble game, maps and labelings. No geometry.

The conversions to and from networkx are in `pebblegame.graphs`, the checkers in
`pebblegame.checkers`.
"""

from pebblegame.crowding import GeneralPosition, general_position
from pebblegame.errors import HypergraphError
from pebblegame.game import AddEdge, PebbleGame, PebbleShift, is_sparse, is_tight, modified_game
from pebblegame.hypergraph import Hypergraph
from pebblegame.labeling import Labeling, capped_orientation, find_labeling
from pebblegame.maps import MapDecomposition, Overload, Shortage, decompose
from pebblegame.orientation import Orientation, orient

__all__ = [
    "AddEdge",
    "GeneralPosition",
    "Hypergraph",
    "HypergraphError",
    "Labeling",
    "MapDecomposition",
    "Orientation",
    "Overload",
    "PebbleGame",
    "PebbleShift",
    "Shortage",
    "capped_orientation",
    "decompose",
    "find_labeling",
    "general_position",
    "is_sparse",
    "is_tight",
    "modified_game",
    "orient",
]
