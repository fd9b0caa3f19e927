"""Example 2: the same rows, with the columns grouped by coordinate."""

from incidence import symbolic
from paper_examples.exhibit import Exhibit, system


def make() -> Exhibit:
    edge = system("example1")
    rows = symbolic.named_matrix(edge, regrouped=True)
    caption = (
        f"Example 2 (derived from equation (3)). The {len(rows.rows)} rows of Example 1 in "
        f"{edge.d - 1} column groups. All are nonzero in the first group, and "
        f"{sum(entry != 0 for entry in rows.matrix[:, -1])} in each later one."
    )
    return Exhibit(
        caption, text=str(rows), latex=f"\\[{rows.latex()}\\]", systems={"example2": edge}
    )
