"""Figure 3: conditions (1) and (2) hold, but the pins cannot be in general position."""

from incidence import draw
from incidence.draw.copies import decomposition_of
from incidence.draw.placing import scene_of
from incidence.draw.style import SKY
from incidence.rigidity import check
from paper_examples.exhibit import Exhibit, numbered_edges, panels, subscripted, system
from pebblegame import general_position


def make() -> Exhibit:
    example = system("figure3")
    verdict, maps, names = check(example), decomposition_of(example), subscripted(example)
    crowded = general_position(example.hypergraph, example.d).crowded
    assert crowded is not None
    coplanar = example.subsystem(crowded)
    figure, axes = panels("ab", (6.8, 3.3), space="a")
    scene = scene_of(example, axes["a"], chart="given", view=(18, -72))
    scene.polygons(
        [scene.vertices[example.hypergraph.positions(crowded)]], facecolor=SKY, alpha=0.3
    )
    scene.draw(names, numbered_edges(example))
    draw.maps(maps, axes["b"], labels=names, layout=scene.page(scene.vertices))
    edges = ", ".join(f"e{example.hypergraph.find(edge) + 1}" for edge in coplanar.edges)
    caption = (
        "Figure 3 (a reconstruction that fits the paper's text). (a) A system with d = "
        f"{example.d}, {example.n_vertices} vertices and {example.n_edges} hyperedges. The "
        f"{coplanar.n_pins} pins of {edges} must lie in the shaded plane, so they are not in "
        f"general position, and the rank is only {verdict.rank} of {example.n_unknowns}. (b) Yet "
        f"its {len(maps.edge)} copies form {maps.k} maps, with a labeling that meets condition (2)."
    )
    return Exhibit(caption, figure, systems={"figure3": example})
