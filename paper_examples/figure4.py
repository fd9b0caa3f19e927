"""Figure 4: a generic and a special framework of one hypergraph."""

from incidence import draw
from incidence.model import Framework
from incidence.rigidity.frameworks import analyse
from paper_examples.exhibit import Exhibit, numbered_edges, panels, subscripted, system


def make() -> Exhibit:
    generic, special = system("figure4a"), system("figure4b")
    figure, axes = panels("ab", (7, 3.4), space="ab")
    names, edges = subscripted(generic), numbered_edges(generic)
    for picture, one, ax in ((draw.framework, generic, axes["a"]), (draw.flex, special, axes["b"])):
        picture(one, ax, labels=names, edge_labels=edges, chart="given", view=(20, -75))
    first, second = analyse(Framework(generic)), analyse(Framework(special))
    caption = (
        "Figure 4 (a reconstruction, found by search: the paper's text does not give the "
        f"hypergraph). Two frameworks with d = {generic.d} of one hypergraph that meets Theorem "
        f"12. (a) is generic, of rank {first.rank} of {generic.n_unknowns}. In (b) the "
        f"{special.weights[:2].sum()} pins of e1 and e2 are collinear: the pure condition "
        f"vanishes, the rank falls to {second.rank}, and the arrows show a flex."
    )
    return Exhibit(caption, figure, systems={"figure4a": generic, "figure4b": special})
