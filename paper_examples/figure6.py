"""Figure 6: subsystems of one overconstrained system can have different fan-ins."""

from incidence import draw
from incidence.realization.planning import max_fan_in, plan
from paper_examples.exhibit import Exhibit, panels, subscripted, system
from paper_examples.search import subsystems

LAYOUT = {
    "v1": (-3.2, 1.3), "v2": (-3.2, -1.3), "v3": (-0.8, 2.1), "v4": (-0.8, -2.1), "v5": (0.7, 0),
    "v6": (3.6, 2.1), "v7": (7.4, 2.1), "v8": (5.2, -2.1), "v9": (5.8, 0.6), "v10": (3.1, -0.7),
    "v11": (8, -1.2),
}  # fmt: skip


def make() -> Exhibit:
    whole = system("figure6")
    choices = dict(subsystems(whole))
    fan_ins = {edge: max_fan_in(rest) for edge, rest in choices.items()}
    best_edge, worst_edge = (
        min(choices, key=fan_ins.__getitem__),
        max(choices, key=fan_ins.__getitem__),
    )
    best, worst = choices[best_edge], choices[worst_edge]
    names = subscripted(whole)
    figure, axes = panels("aa;bc", (7.4, 7), height_ratios=[1, 2.1])
    dropped = {best_edge: "$e$", worst_edge: "$f$"}
    draw.hypergraph(
        whole, axes["a"], labels=names, edge_labels=dropped, highlight=dropped, layout=LAYOUT
    )
    draw.plan(plan(best, "theorem17"), axes["b"], labels=names, layout=LAYOUT)
    draw.plan(plan(worst, "theorem17"), axes["c"], labels=names, layout=LAYOUT)
    caption = (
        "Figure 6 (a reconstruction, found by search: the paper's text does not give the graph). "
        f"(a) An overconstrained system with d = {whole.d}, {whole.n_vertices} vertices and "
        f"{whole.n_pins} pins. It has {len(choices)} maximal minimally rigid subsystems. (b) The "
        f"plan without e has the maximum fan-in {max_fan_in(best)}, which is the least. (c) The "
        f"plan without f has {max_fan_in(worst)}, as the paper's text says and its caption does "
        "not."
    )
    return Exhibit(caption, figure, systems={"figure6": whole, "figure6b": best, "figure6c": worst})
