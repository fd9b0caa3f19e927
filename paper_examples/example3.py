"""Example 3: from the equations to the verdict, the pure condition and the one realization."""

from incidence import symbolic
from incidence.realization import realizations
from incidence.rigidity import check
from incidence.text import counted, titled
from paper_examples.exhibit import Exhibit, system


def make() -> Exhibit:
    example = system("figure2").with_positions(None)
    bare = example.with_pins(None)
    verdict, terms, found = check(bare), symbolic.laplace_terms(bare), realizations(example)
    equations, condition = symbolic.equations(bare), symbolic.pure_condition(bare)
    text = titled(
        ("Equations", "\n".join(f"{equation} = 0" for equation in equations)),
        ("Laplace", "\n".join(map(str, terms))),
        ("Condition", condition),
        ("Solution", found.real[0].coordinates_text()),
    )
    latex = "\n".join(f"\\[{symbolic.latex(equation)} = 0\\]" for equation in equations)
    caption = (
        f"Example 3 (exact). The system of Figure 2 has {len(equations)} equations of rank "
        f"{verdict.rank} in {bare.n_unknowns} unknowns, so it is {verdict.summary}. Its Laplace "
        f"expansion has {counted(len(terms), 'nonzero term')}. With the pins of the figure it has "
        f"{counted(found.n_complex, 'realization')}."
    )
    return Exhibit(
        caption,
        text=f"{verdict}\n{text}",
        latex=f"{latex}\n\\[{condition.latex()}\\]",
        systems={"example3": example},
    )
