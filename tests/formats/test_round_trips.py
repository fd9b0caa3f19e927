import random

import numpy as np
import pytest

from incidence import Framework, InputError, System, load, load_all, save
from incidence.formats import InputWarning, dumps, from_record, jsontext, rows, sheet, to_record
from tests.formats.samples import AWKWARD, COORDINATES, random_system, weights_of


@pytest.fixture(params=["whole", "in small parts"])
def _batch_sizes(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(jsontext, "BATCH_BYTES", 5)
        monkeypatch.setattr(jsontext, "BATCH_ITEMS", 2)
        monkeypatch.setattr(sheet, "BLOCKS_PER_PART", 2)
        monkeypatch.setattr(rows, "BLOCK", 3)


@pytest.mark.usefixtures("_batch_sizes")
@pytest.mark.parametrize("format", ["json", "jsonl", "hif"])
@pytest.mark.parametrize("kind", [None, *COORDINATES])
def test_json_formats_keep_everything(tmp_path, format, kind):
    rng, path = random.Random(1), tmp_path / f"system.{format}"
    for trial in range(10):
        labels = [2, "2", -1, "},{", "],[", 10**25] if trial % 5 == 0 else None
        system = random_system(rng, labels, kind)
        save(system, path)
        back = load(path)
        assert back == system
        assert back.metadata == system.metadata
        assert dumps(back) == dumps(system)
        assert from_record(to_record(system)) == system


@pytest.mark.usefixtures("_batch_sizes")
@pytest.mark.parametrize("format", ["edgelist", "csv", "tsv", "weighted-edgelist"])
def test_lists_keep_the_hypergraph_or_refuse_it(read, format):
    rng, kept = random.Random(2), 0
    for trial in range(100):
        labels = rng.sample(AWKWARD, 4) if trial % 2 else None
        system = random_system(rng, labels, isolated=False)
        try:
            text = dumps(system, format)
        except InputError:
            assert not {"7", "07", "1.0", "->"}.isdisjoint(system.vertices)
            continue
        back = read(text + "\n", "txt", system.d, format=format)
        assert (back, back.metadata) == (system, system.metadata), text
        kept += 1
    assert kept > 80


@pytest.mark.parametrize("format", ["graph6", "sparse6"])
def test_graph_formats_keep_the_graph(tmp_path, format):
    rng, systems = random.Random(3), []
    for n in [*range(19), 32, 62, 63, 64, 65, 130] * 3:
        sizes = [2] if format == "graph6" else [1, 2, 2, 2]
        edges = [
            rng.sample(range(n), rng.choice(sizes)) for _ in range(rng.randint(0, n) * (n > 1))
        ]
        edges = {frozenset(edge) for edge in edges} if format == "graph6" else edges
        systems.append(System(3, edges, vertices=rng.sample(range(n), n)))
    save(systems, tmp_path / f"graphs.{format}")
    back = list(load_all(tmp_path / f"graphs.{format}", 3))
    assert [weights_of(system) for system in back] == [weights_of(system) for system in systems]
    assert [system.n_vertices for system in back] == [system.n_vertices for system in systems]


def test_a_framework_keeps_long_complex_decimals(read):
    long = "1.2345678901234567890123456789012345678-9.8765432109876543210987654321098765432e-27j"
    system = System(3, [("a", "b")], pins=[(1, "2/3", 1)])
    text = dumps(Framework(system, [(long, long, long), (long, 1, 0)]))
    assert text.count(long) == 4
    assert dumps(Framework(read(text, "jsonl"))) == text


def test_a_lone_long_decimal_keeps_every_digit():
    for last in range(1000, 1200):
        record = {"d": 2, "edges": [[0]], "positions": [[f"3.{'1' * 45}{last}"]]}
        written = to_record(from_record(record))["positions"][0][0]
        assert written.rstrip("0") == record["positions"][0][0].rstrip("0")


def test_the_stored_cases_survive(cases, tmp_path):
    systems = [*load_all(cases / "verdicts.jsonl"), *map(load, cases.glob("realizations/*"))]
    save(iter(systems), tmp_path / "all.jsonl")
    back = list(load_all(tmp_path / "all.jsonl"))
    assert len(back) > 107
    assert [(s, s.metadata) for s in back] == [(s, s.metadata) for s in systems]


EDGE = [(0, 1)]


@pytest.mark.parametrize(
    ("system", "format", "cause"),
    [
        (System(3, EDGE, pins=[(1, 1)]), "csv", "cannot hold pins"),
        (System(3, EDGE, pins=[(1, 1)]), "sparse6", "cannot hold pins"),
        (System(3, EDGE, positions=[(1, 1), (2, 2)]), "graph6", "cannot hold positions"),
        (System(3, EDGE, vertices=[0, 1, 2]), "edgelist", "isolated vertex 2"),
        (System(3, []), "edgelist", "no hyperedge"),
        (System(3, [(2, "2")]), "edgelist", "cannot tell 2 from '2'"),
        (System(3, [("1", "2")]), "csv", "cannot tell 2 from '2'"),
        (System(3, [("a\nb", "c")]), "csv", "cannot hold the label"),
        (System(3, [("=1+1", "c")]), "csv", "formula"),
        (System(3, EDGE, weights=2), "graph6", "cannot hold weights"),
        (System(3, [(0,)]), "graph6", "size 1"),
        (System(4, [(0, 1, 2)]), "sparse6", "size 3"),
        (System(3, [(1, 2)]), "sparse6", "labels other than"),
        (System(3, EDGE, metadata={"name": "mine"}), "graph6", "cannot hold metadata"),
        (System(3, [((0, 0), (0, 1))]), "json", r"label \(0, 0\)"),
        (System(3, [(True, 5)]), "hif", "label True"),
        (System(3, EDGE, metadata={"x": float("nan")}), "json", "cannot hold nan"),
        (System(3, EDGE, metadata={1: 2}), "json", "the key 1"),
        (System(3, EDGE, metadata={"d": 7}), "hif", "metadata.d"),
        ([System(3, EDGE)] * 2, "json", "exactly one system"),
        ([System(3, EDGE), "text"], "jsonl", "got str"),
    ],
)
def test_a_writer_refuses_to_drop_anything(tmp_path, system, format, cause):
    path = tmp_path / "old"
    path.write_text("precious")
    with pytest.raises(InputError, match=cause):
        save(system, path, format=format)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("name", ["padded.txt", "padded.csv"])
@pytest.mark.parametrize("pad", [-1, 0])
def test_padded_rows_are_doubted_but_such_a_vertex_is_stored(tmp_path, name, pad):
    rows, path = np.array([(1, 2, pad), (1, 3, 4), (2, 4, pad)]), tmp_path / name
    np.savetxt(path, rows, "%d", ",")
    if pad:
        for read in lambda: load(path, 4), lambda: System(4, rows):
            with pytest.raises(InputError, match="-1 may pad"):
                read()
    else:
        with pytest.warns(InputWarning, match="0 may pad") as caught:
            assert load(path, 4) == System(4, rows)
        assert caught[0].filename == __file__
    assert System(4, np.ma.masked_equal(rows, pad)) == System(4, [(1, 2), (1, 3, 4), (2, 4)])
    system = System(4, rows, vertices=[pad, 1, 2, 3, 4])
    save(system, path)
    assert load(path, 4) == system
