import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_text_says_what_was_read_and_the_verdict(cli):
    status, out, _ = cli("check", EXAMPLES / "example3.json")
    assert status == 0
    assert "d = 3 (P^2), 4 vertices, 5 hyperedges (2 of size 1, 3 of size 2)" in out
    assert "Verdict:     minimally rigid" in out


def test_json_has_a_line_for_each_system(cli, cases):
    status, out, _ = cli("check", cases / "verdicts.jsonl", "--json")
    records = [json.loads(line) for line in out.splitlines()]
    assert (status, [record["index"] for record in records]) == (0, list(range(107)))
    assert (records[0]["name"], records[0]["rank"]) == ("example 3", 8)


def test_repairs_are_saved_beside_the_certificates(cli, tmp_path):
    (given := tmp_path / "given.g6").write_text("EEzg\nC~\nD~{\n")
    repaired, evidence = tmp_path / "repaired.jsonl", tmp_path / "evidence.json"
    assert cli("check", given, "-d", 4, "--repair", repaired, "--certificate", evidence)[0] == 0
    records = map(json.loads, cli("check", repaired, "--json")[1].splitlines())
    assert [(each["minimally_rigid"], each["rank"]) for each in records] == [
        (True, 3 * n) for n in (6, 4, 5)
    ]
    assert cli("check", given, "-d", 4, "--verify", evidence)[0] == 0
    for output in given, evidence:
        assert cli("check", given, "-d", 4, "--repair", output, "--certificate", evidence)[0] == 2


def test_a_no_is_an_answer_and_can_be_explained(cli):
    status, out, _ = cli("check", EXAMPLES / "counterexample.json", "--explain", "--json")
    record = json.loads(out)
    assert (status, record["rigid"], record["theorem12"]["holds"]) == (0, False, True)
    assert record["explanation"]["dependent"]["by_counts"] is False
    assert record["explanation"]["repair"]["found"]


def test_certificates_for_many_systems_round_trip(cli, cases, tmp_path):
    evidence, systems = tmp_path / "evidence.jsonl", cases / "verdicts.jsonl"
    assert cli("check", systems, "--certificate", evidence).status == 0
    for arguments in [systems], []:
        status, out, _ = cli("check", *arguments, "--verify", evidence)
        assert (status, out.count("Certificate: valid")) == (0, 107)
    assert cli("check", EXAMPLES / "example3.json", "--verify", evidence).status == 2


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda text: json.dumps(json.loads(text), indent=2), 0),
        (lambda text: "\ufeff" + text.replace("\n", "\r\n"), 0),
        (lambda text: text.replace('"rigid":true', '"rigid":false'), 2),
        (lambda text: text[:-20], 2),
        (lambda text: "[" * 100_000, 2),
        (lambda text: "", 2),
    ],
)
def test_a_damaged_certificate_gets_one_line(cli, tmp_path, change, status):
    evidence = tmp_path / "evidence.json"
    cli("check", EXAMPLES / "example3.json", "--certificate", evidence)
    evidence.write_text(change(evidence.read_text()), encoding="utf-8")
    outcome = cli("check", "--verify", evidence)
    assert (outcome.status, len(outcome.err.splitlines())) == (status, bool(status))


def test_the_certificate_never_replaces_the_system(cli, tmp_path):
    path = tmp_path / "system.json"
    path.write_text(text := (EXAMPLES / "example3.json").read_text())
    assert cli("check", path, "--certificate", path).status == 2
    assert path.read_text() == text


def test_a_small_check_reads_standard_input_and_loads_nothing_heavy():
    script = (
        "import sys; from incidence.cli import main;"
        "main(['check', '-', '--dim', '4', '--format', 'graph6']);"
        "print(sorted({'sympy', 'sklearn', 'matplotlib', 'networkx'} & sys.modules.keys()))"
    )
    out = subprocess.check_output([sys.executable, "-c", script], input="C~\nEEzg\n", text=True)
    assert out.count("Verdict:") == 2
    assert out.endswith("[]\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--certificate", "-"], "needs a file name"),
        (["--verify", EXAMPLES / "wheel.json"], "it is no certificate"),
    ],
)
def test_misplaced_certificates_are_named(cli, options, message):
    status, _, err = cli("check", EXAMPLES / "example3.json", *options)
    assert status == 2
    assert message in err


def test_rounded_numbers_are_told_the_tolerance_that_they_need(cli, tmp_path):
    # Three points of the line y = x/3 at six decimals, between pinned ends.
    a, b, pins = [0, 0], [3, 1], [[1, 0.333333], [2, 0.666667], [-1, -0.333333]]
    edges = [(["a"], [a]), (["b"], [b]), (["a", "b"], pins)]
    record = {"d": 3, "edges": [{"vertices": e, "pins": x} for e, x in edges], "positions": [a, b]}
    (path := tmp_path / "typed.json").write_text(json.dumps(record))
    out = cli("check", path).out
    assert "not a realization" in out
    assert "raise the tolerance" in out
    found = json.loads(cli("check", path, "--tolerance", "1e-5", "--json").out)
    assert (found["framework"]["valid"], found["framework"]["rank"]) == (True, 4)
    assert found["pins"]["overfull"] == []


def test_what_other_commands_write_is_named_and_not_read_as_a_system(cli, tmp_path):
    evidence, answer, table = (tmp_path / name for name in ("c.json", "a.json", "t.csv"))
    example = EXAMPLES / "example3.json"
    answer.write_text(cli("check", example, "--json", "--certificate", evidence).out)
    table.write_text(cli("census", example, "--out", "-", "--jobs", 1).out)
    advice = {evidence: "--verify", answer: "answer", table: "--save", "codes.npz": "from_codes"}
    for path, word in advice.items():
        status, _, err = cli("check", path, "--dim", 3)
        assert status == 2
        assert word in err.partition(str(path))[2]
