"""Example 1: the rows of one pinning subspace in the simplified Jacobian."""

from incidence import symbolic
from paper_examples.exhibit import Exhibit, system


def make() -> Exhibit:
    edge = system("example1")
    rows = symbolic.named_matrix(edge)
    caption = (
        f"Example 1 (derived from equation (3)). For d = {edge.d}, an edge with {edge.n_pins} pins "
        f"has {len(rows.rows)} rows. Each of its vertices has {edge.d - 1} columns."
    )
    return Exhibit(
        caption, text=str(rows), latex=f"\\[{rows.latex()}\\]", systems={"example1": edge}
    )
