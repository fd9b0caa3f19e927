import io
import json

import pandas as pd
import pytest

import incidence
from incidence import InputError, System
from incidence.explore import Enumeration, File, census, files, find_counterexample, ranks
from tests.oracles import random_system, slow_rank, weighted_edges


def records_of(systems):
    records = []
    census(systems, records.append, jobs=1)
    return records


@pytest.mark.parametrize(
    ("d", "n", "counts", "theorem", "rigid"),
    [
        (3, 7, 59, 59, 59),
        (3, 8, 1106, 1106, 1106),
        (4, 6, 15, 15, 10),
        (4, 8, 496, 496, 366),
        (5, 6, 11, 6, 3),
        (6, 8, 72, 36, 16),
    ],
)
def test_the_known_totals(d, n, counts, theorem, rigid):
    found = census(Enumeration(d, n))
    table = found.to_pandas()
    for name, expected in {
        "counts": counts,
        "theorem12": theorem,
        "minimally_rigid": rigid,
    }.items():
        assert found.total(name) == table[name].sum() == expected


def test_the_recorded_verdicts(cases):
    systems = list(incidence.load_all(cases / "verdicts.jsonl"))
    for system, record in zip(systems, records_of(systems), strict=True):
        expected = system.metadata["expected"]
        assert (record.rank, record.minimally_rigid) == (
            expected["rank"],
            expected["minimally_rigid"],
        )


@pytest.mark.parametrize("largest_dense", [160, 12])
def test_a_batch_answers_as_check_does(largest_dense, monkeypatch):
    monkeypatch.setattr(ranks, "LARGEST_DENSE", largest_dense)
    systems = sorted((random_system(seed) for seed in range(150)), key=lambda system: system.d)
    systems += [System(3, []), System(3, [], vertices=[0]), System(4, [(0, 1)], weights=10**9)]
    for system, record in zip(systems, records_of(systems), strict=True):
        verdict = incidence.check(system)
        for name in ("rank", "dof", "redundancy", "rigid", "independent", "minimally_rigid"):
            assert getattr(record, name) == getattr(verdict, name)
        ours = record.counts, record.labeling, record.general_position, record.theorem12
        assert ours == tuple(vars(verdict.theorem12).values())
        assert (record.error_bound == 0) == (verdict.error_bound == 0)
        assert record.error_bound <= 1e-12
        assert record.system == system


@pytest.mark.parametrize("largest_dense", [160, 0])
def test_minimal_dependence_by_removing_each_pin(largest_dense, monkeypatch):
    monkeypatch.setattr(ranks, "LARGEST_DENSE", largest_dense)

    def is_independent(system):
        return slow_rank(system) == system.n_constraints

    systems = [*Enumeration(4, 3, (1, 2, 3), 2, excess=(-2, 2), min_degree=2), *Enumeration(5, 6)]
    records = records_of(systems[::2])
    assert sum(record.minimal_dependent for record in records) > 5
    for record in records:
        system = record.system
        smaller = (system.remove_pin(edge) for edge in system.edges)
        expected = not is_independent(system) and all(map(is_independent, smaller))
        assert record.minimal_dependent == expected


def test_fan_ins_are_those_of_the_plans():
    edges = [(0,), (1,), (0, 2), (1, 2), (3, 4), (4, 5), (3, 5), (0, 3), (1, 4), (0, 5)]
    systems = [*Enumeration(3, 7), System(3, edges), *Enumeration(3, 4, (1, 2), 2)]
    records = records_of(systems)
    assert records[len(list(Enumeration(3, 7)))].fan_in == 7
    for record in records:
        expected = incidence.plan(record.system).max_fan_in if record.minimally_rigid else None
        assert record.fan_in == expected


@pytest.mark.slow
def test_realizations_on_request():
    table = census(Enumeration(3, 5), extras=["realizations"]).to_pandas()
    assert table.realizations.tolist() == [6]
    assert census(Enumeration(4, 6), "rigid and realizations == 0").total("kept") == 0


def test_expressions_and_functions_filter_alike():
    by_text = census(
        Enumeration(4, 6), "not rigid and max(d for d in degrees if d < n_vertices) == 5"
    )
    by_function = census(
        Enumeration(4, 6), lambda r: r.dof and max(dict(r.graph.degree).values()) == 5
    )
    assert by_text.table.text == by_function.table.text
    assert (by_text.total("examined"), by_text.total("kept")) == (15, 4)


def test_the_table_gives_the_systems_back():
    source = Enumeration(4, 3, (1, 2, 3), 3)
    given, read = list(source), list(census(source).systems())
    assert list(map(weighted_edges, given)) == list(map(weighted_edges, read))


@pytest.mark.parametrize("characters", [1, 12, 60_000])
def test_workers_read_graph6_as_the_reader_does(characters, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHARACTERS", characters)
    path = tmp_path / "mixed.g6"
    lines = [
        ">>graph6<<",
        "EEzg",
        "E?~w",
        "# note",
        "",
        "EQjw",
        ">>graph6<<C~",
        ":Ek@_Q_QR",
        ";oZ",
        "?",
    ]
    path.write_text("\n".join(lines))
    assert census(File(path, 4)).table.text == census(incidence.load_all(path, 4)).table.text
    path.write_text("\n".join([*lines, "EEzg", "EEz"]))
    with pytest.raises(InputError, match=r"mixed\.g6: line 12: "):
        census(File(path, 4))


def test_names_stay_text():
    names = ["=1+1", 'a,"b"\nc', "NA", "007"]
    systems = [System(3, [(0,)], metadata={"name": name}) for name in names]
    found = census(systems)
    table = found.to_pandas()
    assert table.name.tolist() == names
    assert "0,'=1+1," in found.table.text
    assert table.edges.tolist() == ["0"] * 4


def test_an_empty_table_has_its_columns():
    assert "theorem12" in census([]).to_pandas().columns
    assert census(Enumeration(4, 5)).to_pandas().empty


def test_the_smallest_counterexample_to_theorem_12():
    trial = find_counterexample(Enumeration(4, range(1, 30)), "rigid", where=lambda r: r.theorem12)
    assert (trial.counterexample.n_vertices, trial.n_counterexamples) == (6, 5)
    assert slow_rank(trial.counterexample.system) < 18
    assert "n = 1 to 6" in trial.source


def test_a_conjecture_that_holds_says_how_far():
    trial = find_counterexample(Enumeration(3, range(5, 8)), "rigid == counts")
    assert trial.counterexample is None
    assert "no counterexample in 65 systems (exhaustive)" in str(trial)


def test_a_conjecture_counts_only_the_systems_that_meet_its_condition(tmp_path):
    source = Enumeration(4, [4, 6])
    trial = find_counterexample(source, "rigid", where="dof > 9")
    assert "no counterexample in 0 systems with the condition, among 16" in str(trial)
    for _ in range(2):
        trial = find_counterexample(source, "dof == 0", where="rigid", out=tmp_path / "t.csv")
        assert (trial.n_tried, trial.n_examined) == (11, 16)
    # A record may be without these counts.
    record = json.loads((path := tmp_path / "t.csv.run.json").read_text())
    del record["tally"]["tried"], record["tally"]["ruled_out"]
    path.write_text(json.dumps(record))
    trial = find_counterexample(source, "dof == 0", where="rigid", out=tmp_path / "t.csv")
    assert trial.n_tried is None


def test_gaps_and_odd_names_come_back_from_a_table():
    names = ["a\rb", "c\r\n"]
    shapes = [], [(0,)]
    given = [System(3, e, metadata={"name": name}) for e, name in zip(shapes, names, strict=True)]
    table = census([*given, System(3, [(0, 1)])]).to_pandas()
    assert table.name[:2].tolist() == names
    assert table.edges.tolist() == ["", "0", "0-1"]
    assert table[table.labeling].edges.tolist() == ["", "0"]
    assert table.labeling[2] is pd.NA
    with pytest.raises(InputError, match="an array"):
        census(given, "system.weights > 0")


def test_the_smallest_of_given_systems_need_not_come_first():
    systems = [System(3, [(0, 1), (1, 2)]), System(3, [(0, 1)], weights=2), System(3, [(0, 1)])]
    assert find_counterexample(systems, "rigid").counterexample.edges == "0-1"


@pytest.mark.parametrize(
    ("where", "words"),
    [("rank >", "not a Python expression"), ("rnak > 3", "'rnak'"), ("fan_in > 3", "TypeError")],
)
def test_a_bad_expression_is_named(where, words):
    with pytest.raises(InputError, match=words):
        census(Enumeration(4, 6), where)


def test_the_command_writes_table_systems_and_witness(cli, tmp_path):
    out, save, witness = (tmp_path / name for name in ("t.csv", "kept.g6", "w.json"))
    result = cli(
        "census", "-d", 4, "-n", "4:6", "--where", "hidden", "--obstructions", "--json",
        "--out", out, "--save", save, "--witness", witness,
    )  # fmt: skip
    assert json.loads(result.out)["totals"][-1]["obstructions"] == {
        "cone": 1,
        "flat": 1,
        "hinge": 3,
    }
    assert len(pd.read_csv(out)) == len(save.read_text().split()) == 5
    assert incidence.check(incidence.load(witness)).disagreement


def test_the_command_reads_nauty_from_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"C~\nEEzg\n")))
    table = pd.read_csv(io.StringIO(cli("census", "-", "-d", 4, "--out", "-").out))
    assert table[["name", "rank", "theorem12"]].values.tolist() == [
        ["C~", 12, True],
        ["EEzg", 17, True],
    ]


def test_the_command_takes_a_conjecture_from_a_file(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def holds(r):\n    return r.rigid or not r.theorem12\n")
    result = cli("census", "-d", 4, "-n", "4,6,8", "--conjecture", f"{tmp_path}/mine.py:holds")
    assert "false for 5 of 16 systems (exhaustive)" in result.out


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "-d 4",
        "-d 4 -n 6:4",
        "-d 4 -n six",
        "-d 4 -n 6 -s 4",
        "-d 4 -n 6 --excess 1:",
        "-d 4 -n 6 --sample 0",
        "-d 4 -n 6 --sample 2 --excess 1",
        "-d 4 -n 6 --jobs 0",
        "-d 4 -n 6 --save kept.json",
        "-d 4 -n 6 --out nowhere/t.csv",
        "-d 4 -n 6 --out - --json",
        "-d 4 -n 6 --where missing.py:f",
        "-d 4 -n 6 --scheduler nonsense://",
        "-d 4 -n 6 --out t.g6",
        "-d 4 -n 6 --max-weight 2 --save kept.g6",
        "-d 4 -n 6 --conjecture nx.check_planarity(graph)",
        "-d 4 -n 6 --conjecture nx.is_planar",
        "-d 4 -n 6 --where nx.bridges(graph)",
        "-d 4 -n 6 --conjecture ~hidden",
        "-d 4 -n 6 --conjecture ~(system.d>3)",
        "-d 4 -n 6 --conjecture 'rigid'",
        "-d 4 -n 6 --conjecture [rigid,hidden]",
        "-d 4 -n 6 --conjecture list(system.weights>1)",
        "-d 4 -n 6 --where rigid&d>3",
        "-d 4 -n 6 --where dof>0&d>3",
        "-d 4 -n 6 --max-weight 100000000000000000000",
        "a.g6 -d 4 -n 6",
        "a.csv -d 4 --out a.csv",
        "a.g6 -d 4 --out t.csv",
    ],
)
def test_bad_commands_end_in_one_line_and_leave_nothing(cli, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("census", *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert not list(tmp_path.iterdir())


def test_one_number_is_an_exact_excess():
    """The complements of the nine graphs with six vertices and four edges, but for the star."""
    assert len(list(Enumeration(3, 6, excess=-1))) == 8


@pytest.mark.parametrize(
    "where",
    [
        "(dof == 0) & rigid",
        "rigid and d & 1 == 0",
        "[0] * rigid",
        "(~(system.weights > rigid)).all()",
    ],
)
def test_conditions_that_mean_what_they_say_are_taken(where):
    assert census(Enumeration(4, 6), where, jobs=1).total("kept") == 10


@pytest.mark.parametrize("arguments", ["4:1000000000", "4:900000 --sample 1", "1000000000"])
def test_too_many_vertices_name_the_limit(cli, arguments):
    assert "past the limit" in cli("census", "-d", "4", "-n", *arguments.split()).err


def test_no_vertex_has_a_huge_degree():
    assert not list(Enumeration(4, 6, min_degree=10**20))


def test_a_failing_function_is_named_with_its_line_and_system(cli, tmp_path):
    (path := tmp_path / "p.py").write_text("def f(record):\n    return 1 / record.dof\n")
    status, _, err = cli("census", "-d", 4, "-n", 4, "--where", f"{path}:f")
    assert (status, err.count("\n")) == (2, 1)
    assert "at line 2 failed on '0-1 0-2 0-3 1-2 1-3 2-3': ZeroDivisionError" in err


def test_a_missing_witness_is_reported(cli, tmp_path):
    result = cli("census", "-d", 4, "-n", 4, "--where", "dof", "--witness", tmp_path / "w.json")
    assert "was not written" in result.err
