"""Figure 5: the DR-plan of Theorem 17."""

from incidence import draw
from incidence.realization.planning import plan
from incidence.rigidity import check
from incidence.text import listed
from paper_examples.exhibit import Exhibit, panels, subscripted, system

LAYOUT = {
    "a1": (0, 3), "a2": (3.2, -2.6), "a3": (-3.2, -2.6),
    "a4": (0, -1.75), "a5": (-0.85, -0.2), "a6": (0.85, -0.2),
    "b1": (-2.5, 0.9), "b2": (-3.3, 3), "b3": (-4.3, -0.2),
    "c1": (2.5, 0.9), "c2": (3.3, 3), "c3": (4.3, -0.2),
}  # fmt: skip


def make() -> Exhibit:
    example = system("figure5")
    found, names = plan(example, "theorem17"), subscripted(example)
    figure, axes = panels("ab", (8.4, 4.8))
    draw.hypergraph(example, axes["a"], labels=names, layout=LAYOUT)
    draw.plan(found, axes["b"], labels=names, layout=LAYOUT)
    caption = (
        "Figure 5 (inferred from the companion paper by Baker, Sitharam, Wang and Willoughby). "
        f"(a) A {check(example).summary} system with d = {example.d}, {example.n_vertices} "
        f"vertices and {example.n_pins} pins. (b) Its DR-plan by Theorem 17, with the fan-ins "
        f"{listed([node.fan_in for node in found.rigid_nodes()])}. The maximum, "
        f"{found.max_fan_in}, is {'optimal' if found.optimal else 'not optimal'}."
    )
    return Exhibit(caption, figure, systems={"figure5": example})
