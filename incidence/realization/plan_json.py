"""A plan as plain data."""

from dataclasses import asdict
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from incidence.errors import LimitError
from incidence.formats.reading import collector_paused
from pebblegame.arrays import Ints

if TYPE_CHECKING:
    from incidence.realization.planning import Plan

VERSION = 1


@collector_paused()
def plan_json(plan: "Plan") -> dict[str, Any]:
    """Blocks refer to places in `blocks`, and nodes to places in `nodes`, both from 0."""
    blocks, schedule, graph = plan.forest.blocks, plan.forest.schedule, plan.system.hypergraph

    def by_block(values: list[Any], offsets: Ints) -> list[list[Any]]:
        rows = [values[start:stop] for start, stop in pairwise(offsets.tolist())]
        return [rows[block] for block in schedule.order.tolist()]

    def edges(numbers: Ints) -> list[Any]:
        return list(map(graph.edges.__getitem__, numbers.tolist()))

    columns = zip(
        by_block(list(graph.labels(blocks.vertices)), blocks.vertex_offsets),
        by_block(edges(blocks.edges), blocks.edge_offsets),
        by_block(blocks.rows[blocks.edges].tolist(), blocks.edge_offsets),
        by_block(schedule.place[blocks.parents].tolist(), blocks.parent_offsets),
        strict=True,
    )
    unused = np.flatnonzero(blocks.redundant)
    return {
        "version": VERSION,
        **({} if plan.system.name is None else {"name": plan.system.name}),
        "method": plan.method,
        "max_fan_in": plan.max_fan_in,
        "optimal": plan.optimal,
        "error_bound": plan.error_bound,
        "selection": plan.selection and asdict(plan.selection),
        "blocks": [
            {"vertices": vertices, "edges": own, "rows": rows, "rests_on": sorted(earlier)}
            for vertices, own, rows, earlier in columns
        ],
        "nodes": _nodes(plan),
        "flexible_vertices": plan.flexible_vertices,
        "flexible_edges": edges(blocks.flexible_edges),
        "unused": [
            {"edge": edge, "rows": rows}
            for edge, rows in zip(edges(unused), blocks.redundant[unused].tolist(), strict=True)
        ],
    }


def _nodes(plan: "Plan") -> list[dict[str, Any]] | None:
    try:
        nodes = plan.rigid_nodes()
    except LimitError:
        return None
    numbers = {node: number for number, node in enumerate(nodes)}
    place = plan.forest.schedule.place.tolist()
    return [
        {
            "block": None if node.block is None else place[node.block],
            "children": [numbers[part] for part in node.parts],
            "fan_in": node.fan_in,
        }
        for node in nodes
    ]
