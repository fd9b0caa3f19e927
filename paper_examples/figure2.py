"""Figure 2: the system of Example 3, and a map-decomposition."""

from incidence import draw
from incidence.draw.copies import decomposition_of
from incidence.rigidity import check
from paper_examples.exhibit import Exhibit, numbered_edges, panels, places, subscripted, system


def make() -> Exhibit:
    example = system("figure2")
    maps, names = decomposition_of(example), subscripted(example)
    figure, axes = panels("ab", (6.6, 3.3))
    draw.framework(
        example, axes["a"], labels=names, edge_labels=numbered_edges(example), chart="given"
    )
    draw.maps(maps, axes["b"], labels=names, rows=True, layout=places(example))
    axes["a"].set(xlim=axes["b"].get_xlim(), ylim=axes["b"].get_ylim())
    caption = (
        "Figure 2 (exact: Example 3 gives the whole system; the coordinates and the choice of "
        f"maps are ours). (a) A {check(example).summary} system with d = {example.d}, "
        f"{example.n_vertices} vertices, {example.n_edges} hyperedges and {example.n_pins} pins. "
        f"(b) Its {len(maps.edge)} copies of hyperedges form {maps.k} maps. Each copy is labeled "
        "with its row of matrix (6), and its arrow points at its tail."
    )
    return Exhibit(caption, figure, systems={"figure2": example})
