"""Standard input and output, choosing a format, limits, and damaged input of every format."""

import io
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from incidence import InputError, LimitError, System, load, load_all, save
from incidence.formats import dumps, reading
from incidence.formats.dispatch import EXTENSIONS
from tests.formats.samples import damaged, random_system

TRIANGLE = System(3, [(0, 1), (0, 2), (1, 2)])


def feed(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


@pytest.mark.parametrize("format", EXTENSIONS)
def test_every_format_through_pipes_and_extensions(monkeypatch, capsys, tmp_path, format):
    save(TRIANGLE, "-", format=format)
    feed(monkeypatch, capsys.readouterr().out)
    assert load("-", 3, format=format) == TRIANGLE
    assert not sys.stdin.closed
    for extension in EXTENSIONS[format]:
        path = tmp_path / f"graph.1{extension.upper()}"
        save(TRIANGLE, path)
        assert load(path, 3) == load(path, 3, format=format) == TRIANGLE


def test_an_unknown_format_is_never_guessed(monkeypatch, refusal):
    feed(monkeypatch, "0 1\n")
    with pytest.raises(InputError, match=r"standard input: line 1: .*--format"):
        load("-", 3)
    assert "--format" in refusal("0 1\n", "xyz", 3)
    with pytest.raises(InputError, match="no format 'xml'"):
        load("-", format="xml")


def test_packed_files_and_lists_of_systems_are_named(refusal):
    assert "unpack it" in refusal(b"\x1f\x8b", "g6.gz", 3)
    assert "unpack it" in refusal(b"\x1f\x8b", "gz", 3, format="graph6")
    assert "save the sheet as CSV" in refusal(b"PK", "xlsx", 3)
    assert "one on each line" in refusal('[{"d": 3, "edges": []}]', "json")


@pytest.mark.parametrize("format", ["jsonl", "graph6", "sparse6"])
def test_systems_come_before_the_rest_is_read(monkeypatch, format):
    feed(monkeypatch, (dumps(TRIANGLE, format) + "\n") * 100_000)
    assert next(load_all("-", 3, format=format)) == TRIANGLE
    assert sys.stdin.buffer.tell() < 100_000


def nested(depth):
    return '{"d": 3, "edges": [], "metadata": {"a": ' + "[" * depth + "]" * depth + "}}"


PAST_LIMITS = [
    (":~~?zekg?", "s6"),
    ("~~?zekg?", "g6"),
    (":~~~~~~~~", "s6"),
    ('{"d": 1000000000, "edges": [[0]]}', "json"),
    ('{"metadata": {"d": 1e15}, "incidences": []}', "hif"),
    (nested(101), "json"),
    (nested(200_000), "json"),
    ('{"d": 3, "edges": ' + "[" * 200_000, "json"),
]


@pytest.mark.parametrize(("text", "extension"), PAST_LIMITS, ids=range(len(PAST_LIMITS)))
def test_limits(refusal, text, extension):
    assert "limit of" in refusal(text, extension, 3, LimitError)


def test_nesting_within_the_limit(read):
    assert read(dumps(read(nested(100), "json")), "json").metadata


@pytest.mark.parametrize("extension", ["txt", "jsonl", "g6"])
def test_the_length_of_one_system_is_limited(monkeypatch, refusal, extension):
    monkeypatch.setattr(reading, "MAX_CHARACTERS", 1000)
    monkeypatch.setattr(reading, "PIECE", 100)
    assert "limit of 1,000" in refusal("A" * 2000, extension, 3, LimitError)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the address space's size from /proc")
def test_refusals_need_little_memory_and_small_files_few_imports(tmp_path):
    for index, (text, extension) in enumerate(PAST_LIMITS):
        (tmp_path / f"bad{index}.{extension}").write_text(text)
    with open(tmp_path / "bad.txt", "wb") as huge:
        huge.truncate(2 * reading.MAX_CHARACTERS)
    save(TRIANGLE, tmp_path / "good.g6")
    script = """
import pathlib, resource, sys
from incidence import LimitError, load
load("good.g6", 3)
print([name for name in ("networkx", "pandas", "scipy.sparse", "mpmath") if name in sys.modules])
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 50_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in pathlib.Path().glob("bad*"):
    try:
        load(path, 3)
    except LimitError:
        print("refused")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"[]"] + [b"refused"] * (len(PAST_LIMITS) + 1), done.stderr


@pytest.mark.parametrize("trials", [100, pytest.param(4000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("format", EXTENSIONS)
@pytest.mark.filterwarnings("ignore::incidence.formats.InputWarning")
def test_damaged_input_is_read_soundly_or_refused_in_one_line(file_of, format, trials):
    rng, seeds, messages = random.Random(trials), [], []
    while len(seeds) < min(trials // 20, 30):
        kind = rng.choice([None, None, "exact", "complex"])
        labels = list(range(rng.randint(2, 9))) if format.endswith("6") else None
        with suppress(InputError):
            seeds.append(dumps(random_system(rng, labels, kind), format).encode())
    for _ in range(trials):
        data = damaged(rng, rng.choice(seeds))
        d = None if format in ("json", "jsonl", "hif") else 6
        try:
            systems = list(load_all(file_of(data, format), d, header=rng.choice([None, True])))
        except InputError as error:
            messages.append(str(error))
            continue
        for system in systems:
            vertices, weights = system.vertices, system.weights
            rebuilt = System(system.d, system.edges, weights=weights, vertices=vertices)
            assert rebuilt.hypergraph == system.hypergraph, data
    assert 0 < len(messages) < trials
    assert [text for text in messages if not text.isprintable() or len(text) > 500] == []
