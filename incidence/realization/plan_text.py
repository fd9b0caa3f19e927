"""A plan in words, and as a tree."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from drplan.planning.blocks import Blocks
from drplan.planning.forest import Forest, Node
from incidence.rigidity.rank import certainty
from incidence.text import counted, edge_text, label_text, listed, titled
from pebblegame.arrays import Ints

if TYPE_CHECKING:
    from incidence.realization.planning import Plan

DEPTH, LINES = 10, 40
ITEMS_IN_A_LINE = 12


def plan_text(plan: "Plan", depth: int = DEPTH, lines: int = LINES) -> str:
    """The summary, the blocks in solving order and the tree, each cut off after `lines` lines."""
    blocks = plan.forest.blocks
    summary = titled(
        ("System", plan.system),
        ("Plan", _quality(plan)),
        ("Flexible", _flexible(blocks)),
        ("Redundant", _redundant(plan)),
        ("Certainty", certainty(plan.error_bound) if plan.error_bound else None),
        ("Blocks", "\n".join(_block_lines(plan, lines))),
    )
    return "\n\n".join(filter(None, [summary, tree_text(plan.forest, depth, lines)]))


def _quality(plan: "Plan") -> str:
    if plan.optimal is None:
        verdict = "not known to be optimal"
    elif not plan.optimal:
        verdict = f"not optimal: the default plan has {plan.forest.schedule.max_fan_in:,}"
    else:
        verdict = "optimal"
        if plan.selection is not None:
            verdict += f" among all choices of {plan.selection.unit}"
    name = "by Theorem 17, " * (plan.method == "theorem17")
    return f"{name}maximum fan-in {plan.max_fan_in:,} ({verdict})"


def _flexible(blocks: Blocks) -> str | None:
    if len(loose := blocks.flexible_vertices) == 0:
        return None
    amount = counted(len(loose), "vertex lies", "vertices lie")
    return f"{amount} in no rigid subsystem: {_vertices(blocks, loose)}"


def _redundant(plan: "Plan") -> str | None:
    if plan.selection is None:
        return None
    blocks, graph = plan.forest.blocks, plan.system.hypergraph
    unused = blocks.redundant
    if plan.selection.unit == "pins":
        unused = unused // plan.system.codimensions
    noun = plan.selection.unit.removesuffix("s")
    edges = listed(
        np.flatnonzero(unused),
        lambda edge: f"{unused[edge]:,} of {edge_text(graph.edge(edge))}",
        ITEMS_IN_A_LINE,
    )
    return f"{plan.selection}\n{counted(int(unused.sum()), noun)} left out: {edges}"


def _block_lines(plan: "Plan", lines: int) -> Iterator[str]:
    blocks = plan.forest.blocks
    if len(blocks) == 0:
        yield "none"
        return
    largest = counted(int(np.diff(blocks.vertex_offsets).max()), "vertex", "vertices")
    yield f"{len(blocks):,} in solving order, the largest of {largest}"
    for place, number in enumerate(plan.forest.schedule.order[:lines].tolist(), 1):
        line = f"{place}. {_vertices(blocks, blocks.vertices_of(number))}"
        line += f" from {counted(len(blocks.edges_of(number)), 'hyperedge')}"
        earlier = np.sort(plan.forest.schedule.place[blocks.parents_of(number)]) + 1
        yield line + (f", after {listed(earlier, str, ITEMS_IN_A_LINE)}" if len(earlier) else "")
    if len(blocks) > lines:
        yield f"and {len(blocks) - lines:,} more"


def tree_text(forest: Forest, depth: int, lines: int) -> str:
    """The first lines of the forest. Only the nodes that they show are expanded."""
    shown = list(islice(_tree_lines(forest, depth), lines + 1))
    return "\n".join(shown[:lines] + ["… (cut off)"] * (len(shown) > lines))


def _tree_lines(forest: Forest, depth: int) -> Iterator[str]:
    blocks = forest.blocks
    seen: set[Node] = set()
    # For each open level: its indentation, and its remaining items with whether each is the last.
    stack: list[tuple[str, Iterator[tuple[Node | Ints, bool]]]]
    stack = [("", _items(map(forest.node, tops := forest.root_tops()), len(tops), None))]
    while stack:
        indent, items = stack[-1]
        item, is_last = next(items, (None, True))
        if item is None:
            stack.pop()
            continue
        branch, onward = ("└─ ", "   ") if is_last else ("├─ ", "│  ")
        if len(stack) == 1:
            branch = onward = ""
        if not isinstance(item, Node):
            yield indent + branch + _edges(blocks, item)
            continue
        line = indent + branch + _vertices(blocks, item.vertex_numbers)
        if item.is_leaf:
            yield f"{line}, pinned"
        elif item in seen:
            yield f"{line}, as above"
        elif len(stack) >= depth:
            yield f"{line}, fan-in {item.fan_in:,} …"
        else:
            yield f"{line}, fan-in {item.fan_in:,}"
            seen.add(item)
            stack.append((indent + onward, _items(iter(item.parts), len(item.parts), item)))
    if len(loose := blocks.flexible_edges):
        yield f"on their own, {_edges(blocks, loose)}"


def _items(
    parts: Iterator[Node], n_parts: int, parent: Node | None
) -> Iterator[tuple[Node | Ints, bool]]:
    """A node's own hyperedges as one item, and then its rigid children."""
    own: list[Node | Ints] = [parent.own_edges] if parent and len(parent.own_edges) else []
    for number, item in enumerate(chain(own, parts), 1):
        yield item, number == len(own) + n_parts


def _vertices(blocks: Blocks, numbers: Ints) -> str:
    labels = blocks.hypergraph.vertices
    return f"{{{listed(numbers, lambda vertex: label_text(labels[vertex]), ITEMS_IN_A_LINE)}}}"


def _edges(blocks: Blocks, numbers: Ints) -> str:
    names = listed(numbers, lambda edge: edge_text(blocks.hypergraph.edge(edge)), ITEMS_IN_A_LINE)
    return f"{counted(len(numbers), 'hyperedge')}: {names}"
