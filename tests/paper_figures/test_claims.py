"""What the paper says of each figure holds for the files that `paper_examples` writes."""

import subprocess
import sys
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import sympy

import paper_examples
from incidence import Framework, System, check, load, plan, symbolic
from incidence.draw.copies import decomposition_of
from incidence.realization.plan_check import plan_faults
from incidence.rigidity.frameworks import validate
from paper_examples import NAMES, counterexamples, search, system
from paper_examples.__main__ import main
from pebblegame.checkers import labeling_fault


def rank(rows):
    return sympy.Matrix(np.asarray(rows).tolist()).rank()


def jacobian_at(one):
    """The Jacobian of the paper's own equations (1), at the system's positions."""
    values = dict(zip(symbolic.variables(one), Framework(one).affine().flat, strict=True))
    return symbolic.jacobian(one).subs(values)


def rigid_sets(one):
    """By counting alone: the vertex sets with as many edges as unknowns, for d = 3."""
    graph = nx.Graph(one.edges)
    sets = (set(part) for size in range(5, len(graph) + 1) for part in combinations(graph, size))
    return [part for part in sets if sum(part >= set(e) for e in one.edges) == 2 * len(part)]


made = cache(paper_examples.make)


def test_a_figure_is_written_with_its_caption_and_system(tmp_path):
    main(["--out", str(out := tmp_path / "new folder"), "figure1"])
    assert {path.suffix for path in out.iterdir()} == {".png", ".pdf", ".tikz", ".txt", ".json"}
    assert load(out / "figure1.json") == system("figure1")


@pytest.mark.slow
def test_everything_is_written_and_the_commands_read_it(tmp_path, cli):
    main(["--out", str(out := tmp_path)])
    for name in [*(f"figure{number}" for number in range(1, 7)), "counterexamples", "matrix6"]:
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (out / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert {path.stem for path in out.glob("*.txt")} == set(NAMES)
    assert {cli("check", path).status for path in out.glob("*.json")} == {0}


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("figure1", ["reconstruction", "3 edges has 2", "is minimally rigid"]),
        ("figure2", ["exact", "A minimally rigid", "4 vertices, 5 hyperedges", "2 maps"]),
        ("figure3", ["reconstruction", "4 pins of e1, e4, e5", "10 of 12"]),
        ("figure4", ["reconstruction", "12 of 12", "falls to 10"]),
        ("figure5", ["inferred", "12 vertices and 24 pins", "2, 7, 7, 12", "12, is optimal"]),
        ("figure6", ["reconstruction", "fan-in 11", "has 12"]),
        ("counterexamples", ["15 graphs", "these 5", "20 constraints have rank 19"]),
        ("example1", ["4 rows"]),
        ("example2", ["3 column groups", "2 in each later one"]),
        ("example3", ["rank 8 in 8 unknowns", "1 realization."]),
        ("matrix6", ["8 × 8"]),
        ("table1", ["(d-1)n/(d-s)", "5 points", "20 points are needed"]),
    ],
)
def test_captions(name, phrases):
    caption = str(made(name))
    assert [phrase for phrase in phrases if phrase not in caption] == []


@pytest.mark.parametrize(
    "name", ["figure1", "figure2", "figure3", "figure4a", "figure4b", "book", "fan", "k25"]
)
def test_every_pin_lies_exactly_on_its_span(name):
    one = system(name)
    assert Framework(one).is_exact
    assert validate(Framework(one)).valid


def test_figure1_has_two_pins_that_span_each_line():
    one = system("figure1")
    assert one.d == 3
    assert [rank(one.pins_of(edge)) for edge in range(one.n_edges)] == [2, 2, 2]


def test_figure2_is_example3():
    one = system("figure2")
    assert one.edges == (("v1",), ("v2",), ("v1", "v3"), ("v2", "v4"), ("v3", "v4"))
    assert (one.d, one.weights.tolist()) == (3, [1, 1, 1, 1, 2])
    assert labeling_fault(decomposition_of(one)) is None
    assert jacobian_at(one).det() != 0


def test_matrix6_shades_a_nonzero_term():
    one = system("figure2").with_pins(None)
    maps, rows = decomposition_of(one), symbolic.row_names(one)
    matrix = symbolic.rigidity_matrix(one, regrouped=True)
    numbers = np.array(
        [rows.index(tuple(name)) for name in np.c_[maps.edge, maps.row, maps.pin] + 1]
    )
    for group in range(2):
        minor = matrix[numbers[maps.map == group].tolist(), 4 * group : 4 * group + 4]
        assert minor.det() != 0


def test_examples_1_and_2_follow_observation_1():
    one = system("example1")
    matrix = symbolic.rigidity_matrix(one, regrouped=True)
    assert matrix.shape == (4, 6)
    assert [sum(entry != 0 for entry in matrix[:, j]) for j in range(6)] == [4, 4, 2, 2, 2, 2]


def test_figure3_meets_both_conditions_and_is_overconstrained():
    one = system("figure3")
    assert (one.d, one.n_vertices, one.weights.tolist()) == (4, 4, [1, 1, 1, 1, 2])
    assert labeling_fault(decomposition_of(one)) is None
    assert rank(np.vstack([one.pins_of(edge) for edge in (0, 3, 4)])) == 3
    assert check(one).theorem12.general_position is False
    assert jacobian_at(one).rank() == check(one).rank == 10
    assert symbolic.pure_condition(one.with_pins(None)).is_zero


def test_figure4_is_special_only_where_the_pins_are_collinear():
    generic, special = system("figure4a"), system("figure4b")
    assert (generic.d, generic.hypergraph) == (4, special.hypergraph)
    assert check(generic).theorem12.holds
    assert [rank(one.pins[: one.pin_offsets[2]]) for one in (generic, special)] == [3, 2]
    assert symbolic.vanishing_factors(Framework(generic)) == []
    assert symbolic.vanishing_factors(Framework(special)) != []
    # (b) is not rigid: v2 slides along the line of e1 and e2.
    moved = special.positions.copy()
    moved[1] = 2 * moved[0] + 5 * moved[2]
    assert validate(Framework(special, moved)).valid
    assert search.figure4() == (generic, special)


def test_figure5_has_the_optimal_fan_in_12():
    one = system("figure5")
    assert (one.d, one.n_vertices, one.n_pins, check(one).minimally_rigid) == (3, 12, 24, True)
    found = plan(one, "theorem17")
    assert (found.max_fan_in, list(plan_faults(found, one))) == (12, [])
    # Every plan has a node for the least rigid set, whose children can only be its 12 edges.
    assert sorted(map(len, rigid_sets(one))) == [6, 9, 9, 12]


def test_figure6_has_subsystems_of_fan_in_11_and_12():
    whole, best, worst = (made("figure6").systems[f"figure6{part}"] for part in ("", "b", "c"))
    assert (whole.d, check(whole).rigid, check(whole).redundancy) == (3, True, 1)
    for part, fan_in, sizes in ((best, 11, [5, 6, 11]), (worst, 12, [6, 11])):
        assert set(part.edges) < set(whole.edges)
        assert (part.vertices, check(part).minimally_rigid) == (whole.vertices, True)
        assert plan(part).max_fan_in == fan_in
        assert sorted(map(len, rigid_sets(part))) == sizes
    assert (plan(whole).max_fan_in, plan(whole).optimal) == (11, True)
    assert search.figure6() == whole


def test_the_counterexamples_fail_for_the_reasons_shown():
    wrong = [nx.Graph(one.edges) for one in counterexamples.smallest()[0]]
    for code in (b"E?~w", b"ECzw", b"EEjw", b"EEzg", b"EQjw"):
        assert sum(nx.is_isomorphic(graph, nx.from_graph6_bytes(code)) for graph in wrong) == 1
    pages = [max(len(set(g[a]) & set(g[b])) for a, b in g.edges) for g in wrong]
    assert [count >= 3 for count in pages] == [True, True, True, False, False]
    assert [max(nx.triangles(graph).values()) for graph in wrong[3:]] == [4, 4]

    def planes(one):
        pins = (one.subsystem(three).pins for three in counterexamples.triangles(one))
        return [list(sympy.Matrix(rows.tolist()).nullspace()[0]) for rows in pins]

    # Planes through a line have rank 2, and planes through a point rank 3.
    ranks = [rank(planes(system(name))) for name in ("book", "book-pins", "fan", "fan-pins")]
    assert ranks == [2, 3, 3, 4]
    k25 = system("k25")
    assert [rank([*k25.positions[:2], *pair]) for pair in k25.pins.reshape(5, 2, 4)] == [3] * 5


def test_table1_needs_the_bound_the_other_way_up():
    chosen = [
        tuple((start + step) % 10 for step in steps)
        for steps in ((0, 1, 3), (0, 2, 6))
        for start in range(10)
    ]
    ranks = [check(System(5, chosen[:m], vertices=range(10))).rigid for m in (5, 19, 20)]
    assert ranks == [False, False, True]


def test_unknown_names_are_refused(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["--out", str(tmp_path), "figure7"])
    assert "no 'figure7'" in capsys.readouterr().err
    with pytest.raises(ValueError, match="figure7"):
        paper_examples.make("figure7")


@pytest.mark.slow
def test_the_gallery_is_the_one_in_the_manual(tmp_path, pytestconfig):
    subprocess.run([sys.executable, "-m", "paper_examples.gallery", tmp_path], check=True)
    page = (pytestconfig.rootpath / "docs/gallery.md").read_text("utf-8")
    assert [path.name for path in tmp_path.iterdir() if f"images/{path.name}" not in page] == []
    assert len(list(tmp_path.iterdir())) == page.count("](images/")
