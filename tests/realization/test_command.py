"""`incidence realize`."""

import json

import pytest

import incidence
from tests.realization.systems import K5, assert_realizes, planted


@pytest.fixture
def k5(cases):
    return cases / "realizations" / "d3_K5.json"


def test_a_line_for_each_realization_that_check_reads(cli, k5, tmp_path):
    path = tmp_path / "all.jsonl"
    outcome = cli("realize", k5, "--all", "--json", "-o", path)
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.out == path.read_text()
    frameworks = [incidence.Framework(system) for system in incidence.load_all(path)]
    assert [framework.is_real for framework in frameworks] == [True] * 4 + [False] * 2
    for framework in frameworks:
        assert_realizes(framework)
        assert framework.system.metadata["realization"]["completeness"] == "trace test"
    checked = [json.loads(line) for line in cli("check", path, "--json").out.splitlines()]
    assert [line["framework"]["rank"] for line in checked] == [10] * 6


def test_summaries(cli, k5):
    assert "6 isolated realizations, 4 of them real" in cli("realize", k5, "--all").out
    assert len(cli("realize", k5, "--all", "--real", "--json").out.splitlines()) == 4
    summary = json.loads(cli("realize", k5, "--all", "--summary", "--certify", "--json").out)
    assert (summary["n_real"], summary["certified"], summary["globally_rigid"]) == (4, True, False)
    assert json.loads(cli("realize", k5, "--count", "--json").out)["n_complex"] == 6


def test_digits_survive_the_file(cli, k5):
    record = json.loads(cli("realize", k5, "--digits", 40, "--json").out)
    assert all(len(x) > 40 for point in record["positions"] for x in point)


def test_no_is_an_answer_and_unknown_is_not(cli, cases, tmp_path):
    system, old = cases / "realizations" / "d5_s2_n9.json", tmp_path / "old.jsonl"
    old.write_text("kept")
    outcome = cli("realize", system, "-o", old)
    assert outcome.status == 0
    assert "There is no real realization" in outcome.out
    assert old.read_text() == "kept"
    for flags in [], ["--all"], ["--count", "--seed", 77]:
        assert cli("realize", system, "--time-limit", 1e-9, *flags).status == 1


def test_many_systems_in_one_file(cli, tmp_path):
    path = tmp_path / "many.jsonl"
    incidence.save([planted(3, K5, seed)[0] for seed in range(3)], path)
    assert len(cli("realize", path, "--all", "--json").out.splitlines()) == 18


@pytest.mark.parametrize(
    "flags", [["--count", "--all"], ["--real"], ["--time-limit", "-1"], ["--tolerance", "2"]]
)
def test_bad_options(cli, k5, flags):
    outcome = cli("realize", k5, *flags)
    assert (outcome.status, outcome.out, len(outcome.err.splitlines())) == (2, "", 1)


def test_random_pins_and_a_saved_branch(cli, tmp_path):
    (bare := tmp_path / "k5.g6").write_text("D~{\n")
    assert "--random-pins" in cli("realize", bare, "-d", 3).err
    options = "realize", bare, "-d", 3, "--random-pins", "--all", "--real", "-o"
    assert cli(*options, tmp_path / "real.csv").status == 2
    path = tmp_path / "real.jsonl"
    assert "6 isolated" in cli(*options, path).out
    for saved in incidence.load_all(path):
        turned = incidence.System(3, saved.edges, pins=saved.pins, vertices=saved.vertices[::-1])
        found = incidence.realize(turned, near=saved)
        assert abs(found.positions[::-1] - saved.positions).max() < 1e-9


def test_the_input_is_not_overwritten(cli, k5, tmp_path):
    copy = tmp_path / "k5.json"
    copy.write_bytes(k5.read_bytes())
    assert cli("realize", copy, "-o", copy).status == 2
    assert copy.read_bytes() == k5.read_bytes()
