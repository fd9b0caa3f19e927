"""Figure 1: a framework in the projective plane."""

from incidence import draw
from incidence.rigidity import check
from paper_examples.exhibit import Exhibit, panels, subscripted, system


def make() -> Exhibit:
    triangle = system("figure1")
    figure, axes = panels("a", (3.4, 3))
    draw.framework(triangle, axes["a"], labels=subscripted(triangle), chart="given")
    caption = (
        "Figure 1 (a reconstruction: the paper's text does not give the graph). A framework with "
        f"d = {triangle.d}, drawn in the projective plane. Crosses are pins: each of the "
        f"{triangle.n_edges} edges has {triangle.weights[0]}, which fix its line. The system is "
        f"{check(triangle).summary}."
    )
    return Exhibit(caption, figure, systems={"figure1": triangle})
