import json
import re
import shutil
import signal
import subprocess
import sysconfig
import unicodedata
from pathlib import Path

import pytest
import sympy

from incidence import Framework, System, load, save, symbolic
from incidence.errors import LimitError
from incidence.symbolic.reports import PARTS, Writer, document

EXAMPLES = Path(__file__).parents[2] / "examples"
EXAMPLE_3, K5 = EXAMPLES / "example3.json", EXAMPLES / "k5-exact.json"
AWKWARD = ['a"; quit; //', "\\end{document} 100% $x_1^2$ #~&", "é\n[bold]\x1b", "p1_1"]


def program(name, folder=None):
    return shutil.which(name) or shutil.which(name, path=folder) or pytest.skip(f"no {name}")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=170, **options)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def singular_count(exported, folder, characteristic=0):
    (folder / "in.sing").write_text(exported.to_singular(characteristic))
    output = run(program("Singular"), "-q", folder / "in.sing", stdin=subprocess.DEVNULL)
    assert "?" not in output, output
    return int(output.split()[-1]) if "multiplicity" in output else output.strip()


def msolve_count(exported, folder, characteristic=0):
    (folder / "in.ms").write_text(exported.to_msolve(characteristic))
    msolve = program("msolve", Path(sysconfig.get_path("platlib"), "sage_wheels", "bin"))
    run(msolve, "-P", "2", "-f", folder / "in.ms", "-o", folder / "out.ms")
    numbers = list(map(int, re.findall(r"-?\d+", (folder / "out.ms").read_text()[:60])))
    return {-1: 0, 1: "infinitely many"}[numbers[0]] if numbers[0] else numbers[3]


@pytest.fixture
def awkward(tmp_path):
    a, b, c, d = AWKWARD
    save(System(3, [(a,), (b,), (a, c), (b, d), (c, d), (c, d)]), tmp_path / "awkward.json")
    return tmp_path / "awkward.json"


@pytest.mark.parametrize("part", PARTS)
def test_every_part_in_every_style(cli, awkward, part):
    text, latex, data = (
        cli("equations", awkward, "--show", part, *style) for style in ([], ["--latex"], ["--json"])
    )
    assert (text.status, latex.status, data.status) == (0, 0, 0)
    assert "\x1b" not in text.out
    assert "\\end{document}" not in latex.out
    assert ("é" in latex.out) == (part != "rank")
    assert json.loads(data.out)["vertices"] == AWKWARD


def test_printed_equations_read_back(cli):
    record = json.loads(cli("equations", K5, "--json").out)
    printed = [sympy.sympify(equation["polynomial"]) for equation in record["equations"]]
    assert printed == symbolic.equations(load(K5))
    assert "x1_1_1" in cli("equations", K5, "--symbolic-pins").out
    assert "D1" not in cli("equations", K5, "--show", "rigidity", "--on-variety").out


def test_long_factors_are_summarised(cli):
    assert "with 6 terms" in cli("equations", EXAMPLE_3, "--show", "pure", "--max-terms", 5).out


def test_json_has_the_sizes_of_a_huge_factor(monkeypatch):
    monkeypatch.setattr("incidence.symbolic.factors.MAX_COUNTED_TERMS", 1)
    record = Writer(load(EXAMPLE_3), "json", max_terms=1).write("pure")
    (factor,) = (f for f in record["blocks"][-1]["factors"] if "dependent" in f["meaning"])
    # The determinant of two pins' b's becomes a difference.
    assert factor["homogeneous"] == {"n_terms": 2, "degree": 2}
    assert (factor["polynomial"], factor["n_terms"], factor["degree"]) == (None, 2, 1)


def test_a_tex_file_gets_latex(cli, tmp_path):
    cli("equations", EXAMPLE_3, "-o", tmp_path / "part.tex")
    assert (tmp_path / "part.tex").read_text() == cli("equations", EXAMPLE_3, "--latex").out


@pytest.mark.parametrize("export", ["singular", "msolve"])
def test_exports_hold_no_label(cli, awkward, tmp_path, export):
    assert cli("equations", awkward, "--export", export, "-o", tmp_path / "out").status == 0
    assert (tmp_path / "out").read_text() == cli("equations", EXAMPLE_3, "--export", export).out


@pytest.mark.parametrize(
    "options",
    [
        "--export msolve --latex",
        "--export msolve --symbolic-pins",
        "--export singular --characteristic 6",
        "--export msolve --characteristic 2147483647",
        "--export singular --symbolic-pins --characteristic 1073741827",
        "--form frame",
        "--json --latex",
        "--on-variety",
    ],
)
def test_contradictory_options_are_refused(cli, options):
    outcome = cli("equations", EXAMPLE_3, *options.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("export", ["singular", "msolve"])
def test_an_export_modulo_a_small_prime_says_that_the_count_may_differ(cli, export):
    outcome = cli("equations", EXAMPLE_3, "--export", export, "--characteristic", 7)
    assert "Modulo 7, the number of solutions may well differ" in outcome.err
    assert ("// Modulo 7" in outcome.out) == (export == "singular")


def test_ctrl_c_does_not_wait_for_flint(cli, monkeypatch):
    handlers = [signal.getsignal(signal.SIGINT)]
    monkeypatch.setitem(
        PARTS, "rank", lambda _: handlers.append(signal.getsignal(signal.SIGINT)) or []
    )
    assert cli("equations", EXAMPLE_3, "--show", "rank").status == 0
    assert handlers == [signal.getsignal(signal.SIGINT), signal.SIG_DFL]


def test_the_frame_export_drops_a_minor_that_is_identically_zero():
    edges = ["04", "135", "03", "14", "02", "125", "035", "3", "124", "35"]
    exported = symbolic.polynomial_system(System(4, map(tuple, edges), vertices="012345"), "frame")
    assert all(f != 0 for f in exported.polynomials)


def test_the_input_is_not_overwritten(cli, awkward):
    assert cli("equations", awkward, "-o", awkward).status == 2
    assert list(load(awkward).vertices) == AWKWARD


@pytest.mark.slow
@pytest.mark.parametrize("count", [singular_count, msolve_count])
@pytest.mark.parametrize("form", ["span", "frame"])
@pytest.mark.parametrize("case", ["d3_K5", "paper_example3", "d4_K4", "d4_K33"])
def test_exports_have_exactly_the_realizations(cases, tmp_path, count, form, case):
    system = load(cases / "realizations" / f"{case}.json")
    exported = symbolic.polynomial_system(system, form)
    for characteristic in (0, 1073741827) if case == "d3_K5" else (1073741827,):
        assert count(exported, tmp_path, characteristic) == system.metadata["expected"]["n_complex"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["d3_octahedron", "d3_C7_12", "d3_double_n7", "d3_red_K5_plus2", "d5_mixed_n7"]
)
def test_the_frame_export_counts_larger_cases(cases, tmp_path, case):
    system = load(cases / "realizations" / f"{case}.json")
    found = msolve_count(symbolic.polynomial_system(system, "frame"), tmp_path, 1073741827)
    assert found == system.metadata["expected"]["n_complex"]


@pytest.mark.slow
@pytest.mark.parametrize("count", [singular_count, msolve_count])
def test_the_default_export_on_special_pins(tmp_path, count):
    edges = [("a",), ("b",), ("a", "c"), ("b", "c")]
    parallel = System(3, edges, pins=[(0, 0), (1, 0), (0, 1), (1, 1)])
    assert count(symbolic.polynomial_system(parallel), tmp_path) == 1
    # The two lines meet at a, where c may not be.
    collapsing = System(3, edges, pins=[(0, 0), (1, 0), (0, 1), (2, 0)])
    assert count(symbolic.polynomial_system(collapsing), tmp_path) == 0
    counterexample = symbolic.polynomial_system(load(EXAMPLES / "counterexample.json"))
    assert count(counterexample, tmp_path, 1073741827) == 0


@pytest.mark.slow
def test_the_papers_equations_have_false_solutions(tmp_path):
    def count(path, **options):
        return singular_count(symbolic.polynomial_system(load(path), **options), tmp_path)

    assert count(EXAMPLE_3, form="determinantal") == 2
    assert count(EXAMPLE_3, form="determinantal", symbolic_pins=True) == 2
    assert count(K5, form="determinantal") == "infinitely many solutions, of dimension 2"


@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS)
def test_latex_compiles_whatever_the_labels(cli, awkward, tmp_path, part):
    cli("equations", awkward, "--show", part, "--standalone", "-o", tmp_path / "page.tex")
    run(program("pdflatex"), "-halt-on-error", "-no-shell-escape", "page.tex", cwd=tmp_path)
    assert (tmp_path / "page.pdf").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "part"),
    [
        (System(40, [(0, 1)]), "matrices"),
        (System(3, [(0, 1)], weights=60), "rigidity"),
        (System(6, [range(5)]), "equations"),
        (System(6, [range(5)]), "jacobian"),
    ],
)
def test_large_formulas_stay_on_the_page(system, part, tmp_path):
    (tmp_path / "page.tex").write_text(document(Writer(system, "latex").write(part)))
    log = run(program("pdflatex"), "-halt-on-error", "-no-shell-escape", "page.tex", cwd=tmp_path)
    assert "Overfull" not in log


@pytest.mark.slow
def test_labels_read_back_from_the_page(tmp_path):
    system = System(3, [("Erdős", "a—b“c”")])
    (tmp_path / "page.tex").write_text(document(Writer(system, "latex").write("matrices")))
    run(program("pdflatex"), "-halt-on-error", "-no-shell-escape", "page.tex", cwd=tmp_path)
    text = unicodedata.normalize("NFC", run(program("pdftotext"), "page.pdf", "-", cwd=tmp_path))
    assert all(label in text for label in system.vertices)


@pytest.mark.parametrize("part", ["rigidity", "regrouped"])
def test_a_matrix_too_large_to_print_is_refused_before_it_is_built(monkeypatch, part):
    monkeypatch.delattr("incidence.symbolic.reports.named_matrix")
    with pytest.raises(LimitError, match="416,000 entries, past the limit of 100,000"):
        Writer(System(300, [range(40)])).write(part)


def test_index_chooses_among_several_systems(cli, tmp_path):
    save([load(K5), load(EXAMPLE_3)], path := tmp_path / "two.jsonl")
    assert "--index" in cli("equations", path).err
    assert cli("equations", path, "--index", 1).out == cli("equations", EXAMPLE_3).out


def test_a_framework_and_its_loaded_system_serve_for_one_another():
    system = load(EXAMPLES / "special-framework.json")
    framework = Framework(system)
    for function in (symbolic.equations, symbolic.jacobian_rank, symbolic.at_framework):
        assert function(system) == function(framework)


def test_latex_takes_lists_and_our_own_results():
    system = System(3, [(0, 1)], weights=2)
    equations = symbolic.equations(system)
    assert symbolic.latex(equations[0]) in symbolic.latex(equations)
    assert symbolic.latex(equations[0]) in symbolic.latex({"first": equations[0]})
    matrix = symbolic.named_matrix(system)
    assert symbolic.latex(matrix) == matrix.latex()
