"""Matrix (6): the regrouped rigidity matrix of Example 3, with the term of Figure 2(b) shaded."""

from incidence import draw, symbolic
from incidence.draw.copies import decomposition_of
from paper_examples.exhibit import Exhibit, panels, subscripted, system
from pebblegame import Labeling


def make() -> Exhibit:
    example = system("figure2").with_positions(None).with_pins(None)
    maps = decomposition_of(example)
    assert isinstance(maps, Labeling)
    first_map = {
        (k + 1, t + 1, l + 1)
        for k, t, l, j in zip(maps.edge, maps.row, maps.pin, maps.map, strict=True)
        if j == 0
    }
    term = next(term for term in symbolic.laplace_terms(example) if set(term.rows[0]) == first_map)
    matrix = symbolic.named_matrix(example, regrouped=True)
    figure, axes = panels("a", (6.9, 3.4))
    draw.matrix(example, axes["a"], term=maps, entries=True, labels=subscripted(example))
    caption = (
        f"Matrix (6) (derived from Example 3). The {len(matrix.rows)} × {len(matrix.columns)} "
        f"rigidity matrix in {maps.k} column groups. The shaded rows are the minors of the Laplace "
        "term that belongs to the maps of Figure 2(b), and each row's tail is framed."
    )
    latex = f"\\[{matrix.latex(shaded=term)}\\]"
    return Exhibit(caption, figure, f"{matrix}\n\nShaded: {term.expr}", latex, {"matrix6": example})
