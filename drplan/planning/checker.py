"""Check a plan against Definition 16. Nothing here is shared with the code that makes plans."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator

import networkx as nx

Vertices = frozenset[Hashable]
Edges = frozenset[Vertices]


def violations(
    plan: nx.DiGraph,
    edges: Iterable[Iterable[Hashable]],
    is_rigid: Callable[[Vertices], bool],
    rigid_part: Collection[Hashable],
) -> Iterator[str]:
    """What keeps a digraph, with an `edge` attribute on each leaf, from being a DR-plan.

    `is_rigid` is the rank test of an induced subgraph, and `rigid_part` the largest vertex set that
    passes it. A node stands for the hyperedges under it, and must agree with its attributes
    `vertices` and `fan_in` if it has them. The time is quadratic, besides a rank for each node.
    """
    if not nx.is_directed_acyclic_graph(plan):
        yield "the plan has a cycle"
        return
    all_edges = frozenset(map(frozenset, edges))
    under: dict[Hashable, Edges] = {}
    spanned: dict[Hashable, Vertices] = {}
    for node in reversed(list(nx.topological_sort(plan))):
        attributes, children = plan.nodes[node], list(plan[node])
        if children:
            under[node] = frozenset().union(*(under[child] for child in children))
            parts = [spanned[child] for child in children]
            spanned[node] = frozenset().union(*parts)
            faults = list(_faults(spanned[node], parts, all_edges - under[node], is_rigid))
            if any(under[child] == under[node] for child in children):
                faults.append("is no larger than one of its children")
        else:
            spanned[node] = frozenset(attributes.get("edge", ()))
            under[node] = frozenset([spanned[node]])
            faults = [] if under[node] <= all_edges else ["is a leaf but not a hyperedge"]
        if frozenset(attributes.get("vertices", spanned[node])) != spanned[node]:
            faults.append("does not have the vertices of its leaves")
        if attributes.get("fan_in", len(children)) != len(children):
            faults.append("does not have its stated fan-in")
        yield from (f"node {node} {fault}" for fault in faults)
    inside = frozenset(edge for edge in all_edges if all(v in rigid_part for v in edge))
    maximal = {*_components(inside), *(frozenset([edge]) for edge in all_edges - inside)}
    roots = [node for node, parents in plan.in_degree if parents == 0]
    yield from (f"root {root} is not maximal" for root in roots if under[root] not in maximal)
    found = {under[root] for root in roots}
    if len(found) < len(roots):
        yield "a root is repeated"
    if maximal - found:
        yield "a maximal subgraph has no root"


def _faults(
    vertices: Vertices, parts: list[Vertices], outside: Edges, is_rigid: Callable[[Vertices], bool]
) -> Iterator[str]:
    """`parts` are the children's vertices. One that is not connected has a fault of its own."""
    if any(map(vertices.issuperset, outside)):
        yield "is not induced: its children leave out a hyperedge"
    *smaller, largest = sorted(parts, key=len)
    # Of the largest, only what the others touch matters.
    if len(_components(frozenset([*smaller, largest & frozenset().union(*smaller)]))) > 1:
        yield "is not connected"
    if not is_rigid(vertices):
        yield "is not rigid"


def _components(edges: Edges) -> list[Edges]:
    sets = nx.utils.UnionFind()
    for edge in edges:
        sets.union(("edge", edge), *(("vertex", vertex) for vertex in edge))
    return [frozenset(item for kind, item in part if kind == "edge") for part in sets.to_sets()]
