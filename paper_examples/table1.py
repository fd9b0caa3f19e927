"""Table 1, with a row for each approach and with its bound the right way up."""

from incidence.dictionary.bounds import least_signals
from incidence.latex import escaped
from paper_examples.exhibit import Exhibit

BOUND = "$(d-1)n/(d-s)$"
SAMPLES = r"$O(n^2 \log^2 n)$"
HEADINGS = (
    "Approach",
    "Assumes",
    "Least $m$ for local uniqueness",
    "Algorithm",
    "Least $m$ for speed",
)
ROWS = (
    ("Alternating minimization", "$D$ is a frame", "open (Question 4)", "MOD, K-SVD", "unknown"),
    ("Spielman et al.", "$D$ is a basis; random codes", r"$O(n \log n)$", "theirs", SAMPLES),
    ("Arora et al., Agarwal et al.", "$D$ is incoherent; random codes", SAMPLES, "theirs", SAMPLES),
    (
        "Generic data",
        "$X$ is generic",
        f"{BOUND} *; open in general position (Question 2)",
        "Corollary 15, repaired",
        "unknown",
    ),
    (
        "Subspaces, then a spanning set",
        "many points on each support",
        "as many as fix the subspaces",
        "Problems 3 and 4",
        "unknown",
    ),
    (
        "Segmented data",
        "$X$ is split by support",
        "open (Question 1)",
        "Question 1, Problem 4",
        "unknown",
    ),
    (
        "Fitted dictionary",
        "the supports are given",
        f"{BOUND} *, if the generic rank is full †",
        "DR-plan",
        "unknown",
    ),
)


def typeset(cell: str) -> str:
    parts = cell.replace("†", r"$\dagger$").split("$")
    text = "$".join(part if place % 2 else escaped(part) for place, part in enumerate(parts))
    return rf"\raggedright\footnotesize {text}"


def make() -> Exhibit:
    d, s, n = 5, 3, 10
    lines = [HEADINGS, ("---",) * len(HEADINGS), *ROWS]
    body = [" & ".join(map(typeset, row)) + r" \tabularnewline \hline" for row in (HEADINGS, *ROWS)]
    column = r"p{\dimexpr0.2\linewidth-2\tabcolsep\relax}"
    caption = (
        "Table 1 (corrected). Ways to learn a dictionary D of n atoms from m points X of R^d, "
        f"with s atoms to a point. (*) The paper has the fraction upside down. For d = {d}, s = "
        f"{s} and n = {n} it gives {(d - s) * n // (d - 1)} points, which set "
        f"{(d - s) ** 2 * n // (d - 1)} constraints on {(d - 1) * n} unknowns; "
        f"{least_signals(n, d, s)} points are needed. (†) The paper asks for Theorem 12's "
        "conditions, which do not suffice for d ≥ 4. The entries on other authors' work are the "
        "paper's, and were not checked."
    )
    return Exhibit(
        caption,
        text="\n".join(f"| {' | '.join(line)} |" for line in lines),
        latex="\n".join(
            [f"\\begin{{tabular}}{{*{{5}}{{{column}}}}} \\hline", *body, r"\end{tabular}"]
        ),
    )
