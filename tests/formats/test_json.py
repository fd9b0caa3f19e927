import json
from fractions import Fraction

import numpy as np
import pytest

from incidence import InputError, System, load_all
from incidence.formats import dumps, from_record

RECORD = {
    "d": 3,
    "vertices": ["a", "b", "c"],
    "edges": [["a", "b"], {"vertices": ["b", "c"], "weight": 2}, ["a"]],
    "metadata": {"name": "a # hypergraph"},
}
SYSTEM = System(3, [("a", "b"), ("b", "c"), ("a",)], weights=[1, 2, 1])
LINE, SPREAD = json.dumps(RECORD), json.dumps(RECORD, indent=2)


@pytest.mark.parametrize("text", [LINE, SPREAD])
@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda text: "\ufeff" + text,
        lambda text: (text + "\n").replace("\n", "\r\n"),
        lambda text: f"\n# a note\n  {text}\n\n# the end\n".replace(",\n", ",\n // why\n"),
    ],
)
def test_files_as_saved(read, text, change):
    system = read(change(text), "json")
    assert (system, system.name) == (SYSTEM, "a # hypergraph")


@pytest.mark.parametrize("text", [f"{LINE}\n\n{LINE}\n", f"{SPREAD}\n{SPREAD}"])
def test_several_systems(file_of, read, text):
    assert list(load_all(file_of(text, "json"))) == [SYSTEM, SYSTEM]
    with pytest.raises(InputError, match="several systems"):
        read(text, "json")


def test_pins_and_positions_stay_exact(read):
    system = read(
        '{"d": 3, "vertices": ["a", "c"], "positions": [[0, 0], [3, 100000000000000000000001]],'
        ' "edges": [{"vertices": ["a", "c"], "pins": [[1, "2/3"]]},'
        '           {"vertices": ["c", "a"], "pins": [[2, 5]], "weight": 1.0}]}',
        "json",
    )
    assert system.pins.tolist() == [[1, Fraction(2, 3), 1], [2, 5, 1]]
    assert system.positions.tolist() == [[0, 0, 1], [3, 10**23 + 1, 1]]
    assert system.weights.tolist() == [2]


def test_labels_and_defaults(read):
    assert read('{"d": 3, "edges": [[2, "2"]]}', "json").vertices == (2, "2")
    assert read('{"edges": [[5, 1]], "positions": null}', "json", 4) == System(4, [(5, 1)])
    assert json.loads(dumps(SYSTEM))["version"] == 1


def pinned(*groups):
    return [{"vertices": [0, k + 1], "pins": pins} for k, pins in enumerate(groups)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": [[0, 1], [0, 1, 2]]}, "$.edges[1]: it has 3 vertices, and d = 3 allows"),
        ({"edges": [["a", "a"]]}, "$.edges[0]: vertex 'a' is repeated"),
        ({"edges": [[0], []]}, "$.edges[1]: it has no vertices"),
        ({"edges": [[0, 1.5]]}, "$.edges[0][1]: expected a whole number"),
        ({"edges": [[True]]}, "$.edges[0][0]: expected number or str, got bool"),
        ({"edges": [{"weight": 1}]}, "$.edges[0]: the key 'vertices' is missing"),
        ({"edges": [{"vertices": [0], "wieght": 1}]}, "$.edges[0]: unknown key 'wieght'"),
        ({"edges": [{"vertices": [0], "weight": 0}]}, "$.edges[0]: the weight 0 is not"),
        ({"edges": [{"vertices": [0], "weight": 1.5}]}, "$.edges[0]: the weight 1.5 is not"),
        ({"edges": [{"vertices": [0], "weight": 10**400}]}, "$.edges[0]: the weight 1000"),
        ({"edges": [{"vertices": [0], "weight": "2"}]}, "$.edges[0].weight: expected"),
        ({"edges": [{"vertices": [0], "weight": 2, "pins": [[1, 1]]}]}, "its weight is 2, but"),
        ({"edges": pinned([[1, 1, 1]], [[1, 1, 1], [0, 0, 0]])}, "$.edges[1]: pin 2 is the zero"),
        ({"edges": pinned([[1, "nan", 1]])}, "$.edges[0]: pin 1 has a bad coordinate"),
        ({"edges": pinned([[1, float("nan"), 1]])}, "a number is NaN or infinite"),
        ({"edges": pinned([[1, 1, 1, 1]])}, "$.edges[0]: pin 1 has 4 coordinates"),
        ({"edges": pinned([[]])}, "$.edges[0]: pin 1 has 0 coordinates"),
        ({"edges": pinned([[1, 1, 1]], [[1, 1]])}, "$.edges[1]: pin 1 has 2 coordinates"),
        ({"edges": pinned([[1, 1]], [])}, "$.edges[1]: its list of pins is empty"),
        ({"edges": [*pinned([[1, 1]]), [5]]}, "$.edges[1]: either every hyperedge"),
        ({"edges": [[5], *pinned([[1, 1]])]}, "$.edges[1]: either every hyperedge"),
        ({"edges": pinned([[1, 1]]), "positions": [[1, 1, 1]] * 2}, "all homogeneous or all"),
        ({"positions": [[1, 1]]}, "$.positions: positions must list 2 points"),
        ({"positions": [[1, 1, 1], [0, 0, 0]]}, "$.positions: the position of vertex 1 is the"),
        ({"vertices": [0, "1"]}, "$.edges[0]: vertex 1 is not among the vertices"),
        ({"vertices": [0, 1, "a", "a"]}, "$.vertices: vertex 'a' is listed twice"),
        ({"dim": 3}, "unknown key 'dim'"),
        ({"version": 2, "new": 1}, "$.version: this release reads version 1, not 2"),
        ({"d": 1}, "d must be a whole number of at least 2"),
        ({"d": "3"}, "$.d: expected number"),
        ({"d": None}, "pass --dim"),
        ({"metadata": [1]}, "$.metadata: expected object"),
    ],
)
def test_faults_name_place_and_cause(refusal, changes, message):
    assert message in refusal(json.dumps({"d": 3, "edges": [[0, 1]], **changes}), "json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ('{"d": 3}', "line 1: the key 'edges' is missing"),
        ('{"d": 3,\n "edges": [["é", 1],\n]}', "line 3, column"),
        ('{"d": 3, "edges": [[0]], "edges": []}', "line 1: the key 'edges' is given twice"),
        (f"{LINE}\n\n{LINE[:-9]}\n{LINE}", "line 3: the JSON is cut off"),
        (f'{SPREAD}\n{{"d": 3, "edges": [[]]}}', f"line {len(SPREAD.splitlines()) + 1}: $.edges"),
        ("G?zTb_\n", "pass --format"),
        (LINE.encode("utf-16"), "save it as UTF-8"),
        (LINE.encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_broken_text(refusal, text, message):
    assert message in refusal(text, "json")


@pytest.mark.parametrize("text", [LINE, SPREAD])
def test_every_cut_is_noticed(refusal, text):
    for length in range(1, len(text)):
        assert "cut off" in refusal(text[:length], "json")


def test_a_fault_deep_in_a_long_file_has_its_index(refusal):
    edges = [[k, k + 1] for k in range(50_000)]
    edges[43_210][1] = None
    assert "$.edges[43210][1]:" in refusal(json.dumps({"d": 3, "edges": edges}), "json")


def test_a_conflicting_dimension_is_refused(refusal):
    assert "the file has d = 3, but d = 4 was asked for" in refusal(LINE, "json", 4)


def test_records_may_hold_python_numbers():
    edge = {"vertices": np.array([0, 1]), "pins": [(Fraction(1, 3), np.int64(2))]}
    assert from_record({"d": 3, "edges": [edge]}).pins.tolist() == [[Fraction(1, 3), 2, 1]]
    with pytest.raises(InputError, match="not JSON data"):
        from_record({"d": 3, "edges": [[object()]]})


@pytest.mark.parametrize("label", ["a", "a:b"])
def test_a_key_that_an_edge_gives_twice_is_refused(tmp_path, label):
    path = tmp_path / "twice.json"
    edges = f'{{"vertices": ["{label}"], "pins": [[0, 0]]}}, {{"vertices": [1, 2], "pins": [[1, 2]]'
    path.write_text(f'{{"d": 3, "edges": [{edges}, "weight": 1}}]}}')
    assert next(iter(load_all(path))).n_pins == 2
    path.write_text(f'{{"d": 3, "edges": [{edges}, "pins": [[3, 4]]}}]}}')
    with pytest.raises(InputError, match=r"edges\[1\]: the key 'pins' is given twice"):
        list(load_all(path))
