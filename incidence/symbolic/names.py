"""The paper's symbols, and the names of the rows and columns. All numbers count from 1."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sympy import S, Symbol

from incidence.errors import LimitError
from incidence.model import Framework, System
from incidence.model.subjects import as_system

MAX_LINES = 200_000

# A sparse matrix, by row and column number.
Entries = dict[tuple[int, int], Any]


class Row(NamedTuple):
    """The paper's r^k_{t,l}: equation t of pin l of hyperedge k."""

    edge: int
    t: int
    pin: int

    def __str__(self) -> str:
        return f"r{self.edge}_{self.t}_{self.pin}"


class Column(NamedTuple):
    """The column of p_{i,j}: coordinate j of vertex i."""

    vertex: int
    coordinate: int

    def __str__(self) -> str:
        return name("p", *self)


class Pin(NamedTuple):
    """Pin `number` of a hyperedge. `place` is its row in `System.pins`, from 0."""

    edge: int
    number: int
    vertices: tuple[int, ...]
    place: int


def name(letter: str, *numbers: int) -> str:
    return letter + "_".join(map(str, numbers))


def symbol(letter: str, *numbers: int) -> Symbol:
    return Symbol(name(letter, *numbers))


def coefficient(pin: Pin, place: int) -> Any:
    """The barycentric coordinate b^{k,l}_i."""
    return S.One if len(pin.vertices) == 1 else symbol("b", pin.edge, pin.number, place)


def cofactor(edge: int, size: int, t: int, j: int) -> Any:
    """D^k_{t,j}. The one that is the same for all t is the paper's D^k."""
    if j < size:
        return symbol("D", edge, t, j)
    if j != size - 1 + t:
        return S.Zero
    return S.One if size == 1 else symbol("D", edge)


def require(count: float, noun: str, limit: int, what: str) -> None:
    """Refuse work that is too large, and say how large."""
    if count > limit:
        size = f"{int(count):,}" if count < 10**12 else f"about 10^{len(str(int(count))) - 1}"
        raise LimitError(f"{what} would have {size} {noun}, past the limit of {limit:,}")


def require_lines(system: System) -> None:
    require(system.n_constraints, "rows", MAX_LINES, "the symbolic matrix")
    require(system.n_unknowns, "columns", MAX_LINES, "the symbolic matrix")


def pins_of(system: System, edge: int) -> list[Pin]:
    """The pins of the hyperedge with this number, from 0."""
    vertices = tuple((system.hypergraph.members_of(edge) + 1).tolist())
    places = range(system.pin_offsets[edge], system.pin_offsets[edge + 1])
    return [Pin(edge + 1, number, vertices, place) for number, place in enumerate(places, 1)]


def all_pins(system: System) -> list[Pin]:
    require_lines(system)
    return [pin for edge in range(system.n_edges) for pin in pins_of(system, edge)]


def rows_with_pins(system: System) -> Iterator[tuple[Row, Pin]]:
    """The rows in the paper's order: by hyperedge, then t, then pin."""
    require_lines(system)
    for edge, codimension in enumerate(system.codimensions.tolist()):
        pins = pins_of(system, edge)
        for t in range(1, codimension + 1):
            yield from ((Row(pin.edge, t, pin.number), pin) for pin in pins)


def row_names(system: System | Framework) -> list[Row]:
    """The rows of the equations and of every matrix: by hyperedge, then t, then pin."""
    system = as_system(system)
    return [row for row, _ in rows_with_pins(system)]


def column_names(system: System | Framework, regrouped: bool = False) -> list[Column]:
    """The columns, by vertex; if `regrouped`, by coordinate, in the column groups C_j."""
    system = as_system(system)
    require_lines(system)
    vertices, coordinates = range(1, system.n_vertices + 1), range(1, system.d)
    if regrouped:
        return [Column(vertex, j) for j in coordinates for vertex in vertices]
    return [Column(vertex, j) for vertex in vertices for j in coordinates]


def variables(system: System | Framework) -> list[Symbol]:
    """The d − 1 affine coordinates of each vertex in turn.

    >>> variables(System(3, [("a", "b")]))
    [p1_1, p1_2, p2_1, p2_2]
    """
    system = as_system(system)
    return [symbol("p", *column) for column in column_names(system)]


def column_set(size: int, t: int) -> tuple[int, ...]:
    return (*range(1, size), size - 1 + t)


def column_sets(d: int, size: int) -> list[tuple[int, ...]]:
    """C(1), …, C(d − s): the first s − 1 coordinates, and one other.

    >>> column_sets(5, 3)
    [(1, 2, 3), (1, 2, 4)]
    """
    return [column_set(size, t) for t in range(1, d - size + 1)]
