import json
import random

import pytest

from incidence import InputError, System, load, save
from incidence.formats import dumps
from tests.formats.samples import random_system, weights_of

# Valid HIF that is no pinned system, and invalid HIF, each with its true reason.
REASONS = {
    "metadata_with_deeply_nested_attributes": "edge 'e1': it has no vertices",
    "single_edge": "edge 3: it has no vertices",
    "single_edge_with_attrs": "edge 3: it has no vertices",
    "missing_direction": "is directed",
    "valid_incidence_head": "is directed",
    "valid_incidence_tail": "is directed",
    "bad_edge_field": "$.edges[0]: unknown key 'test'",
    "bad_edge_without_id": "$.edges[0]: the key 'edge' is missing",
    "bad_incidence_field": "$.incidences[0]: unknown key 'test'",
    "bad_network_type": "$.network-type: invalid",
    "bad_node_field": "$.nodes[0]: unknown key 'test'",
    "bad_node_float": "$.nodes[0].node: expected a whole number",
    "bad_node_without_id": "$.nodes[0]: the key 'node' is missing",
    "bad_top_level_field": "unknown key 'test'",
    "empty": "the key 'incidences' is missing",
    "extra_fields_with_direction": "is directed",
    "invalid_direction_value": "is directed",
    "metadata_as_list": "$.metadata: expected object",
    "missing_required_field_incidence": "$.incidences[0]: the key 'node' is missing",
    "missing_required_fields_with_direction": "is directed",
    "single_incidence_with_direction_not_in_enum": "is directed",
    "single_incidence_with_weight_as_string": "$.incidences[0].weight: expected float",
}


def test_the_standards_own_files(shared, refusal):
    paths = list(shared.glob("hif/HIF-*/*.json"))
    assert len(paths) > len(REASONS)
    for path in paths:
        if path.stem in REASONS:
            assert REASONS[path.stem] in refusal(path.read_bytes(), "hif", 3)
            continue
        assert path.parent.name == "HIF-compliant"
        record, system = json.loads(path.read_text()), load(path, 3)
        nodes = {item["node"] for item in record["incidences"]}
        assert weights_of(system) == ({frozenset(nodes): 1} if nodes else {})
        assert set(system.vertices) == nodes | {item["node"] for item in record.get("nodes", [])}


@pytest.mark.slow
def test_what_is_written_meets_the_schema(shared):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((shared / "hif/hif_schema.json").read_text())
    rng = random.Random(0)
    for kind in (None, "exact", "complex"):
        jsonschema.validate(json.loads(dumps(random_system(rng, kind=kind), "hif")), schema)


def test_a_trip_through_xgi_loses_nothing(tmp_path):
    xgi = pytest.importorskip("xgi")
    rng, ours, theirs = random.Random(1), tmp_path / "ours.hif", tmp_path / "theirs.json"

    def points(system):
        pins = {frozenset(e): system.pins_of(k).tolist() for k, e in enumerate(system.edges)}
        positions = [] if system.positions is None else system.positions.tolist()
        return pins, dict(zip(system.vertices, positions, strict=False))

    for kind in (None, "exact", "real") * 3:
        system = random_system(rng, kind=kind)
        save(system, ours)
        xgi.write_hif(xgi.read_hif(ours), theirs)
        back = load(theirs)
        assert (back.d, back.metadata) == (system.d, system.metadata)
        assert (weights_of(back), set(back.vertices)) == (weights_of(system), set(system.vertices))
        assert kind is None or points(back) == points(system)


def test_what_xgi_writes(tmp_path):
    xgi = pytest.importorskip("xgi")
    graph = xgi.Hypergraph([[3, 1, 2], [2, 4], [4], [4, 2]])
    xgi.write_edgelist(graph, tmp_path / "list.txt")
    assert load(tmp_path / "list.txt", 4).weights.tolist() == [1, 2, 1]
    graph.set_edge_attributes({2: {"weight": 3, "colour": "red"}})
    graph.add_node(9)
    xgi.write_hif(graph, tmp_path / "graph.json")
    system = load(tmp_path / "graph.json", 4)
    assert weights_of(system) == {frozenset({1, 2, 3}): 1, frozenset({2, 4}): 2, frozenset({4}): 3}
    assert system.vertices == (1, 2, 3, 4, 9)
    with pytest.raises(InputError, match="pass --dim"):
        load(tmp_path / "graph.json")


def document(**parts):
    pairs = [("e", "a"), ("f", "b"), ("e", "b"), ("e", "a")]
    incidences = [{"edge": edge, "node": node} for edge, node in pairs]
    return json.dumps({"metadata": {"d": 3}, "incidences": incidences, **parts})


@pytest.mark.parametrize(
    "entry", [{"weight": 2}, {"attrs": {"weight": 2.0}}, {"weight": 2.0, "attrs": {"weight": 2}}]
)
def test_either_weight_is_read(read, entry):
    system = read(document(edges=[{"edge": "e", **entry}] * 2), "hif")
    assert system == System(3, [("a", "b"), ("b",)], weights=[2, 1])


@pytest.mark.parametrize("other", [-7, "a", 10**30])
def test_whole_floats_are_integers_as_in_json_schema(read, other):
    pairs = [(0, 2.0), (0.0, other), (1, 2)]
    incidences = [{"edge": edge, "node": node} for edge, node in pairs]
    text = document(incidences=incidences, metadata={"d": 3.0})
    assert dumps(read(text, "hif")) == dumps(System(3, [(2, other), (2,)]))


PIN, PLACE = {"attrs": {"pins": [[1, 2]]}}, {"attrs": {"position": [1, 2]}}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"edges": [{"edge": "e", "weight": 2, "attrs": {"weight": 3}}]}, "attrs.weight is 3"),
        ({"edges": [{"edge": "f", "weight": 0.5}]}, "$.edges[0]: edge 'f': the weight 0.5"),
        ({"edges": [{"edge": "e"}, {"edge": "e", "weight": 2}]}, "$.edges[1]: it repeats"),
        ({"edges": [{"edge": "e", **PIN}, {"edge": "e", "attrs": {"pins": [[1, 3]]}}]}, "repeats"),
        ({"edges": [{"edge": "e", **PIN}]}, "edge 'f': either every hyperedge"),
        ({"nodes": [{"node": "a", **PLACE}]}, "node 'b' has no position"),
        ({"nodes": [{"node": "a"}, {"node": "b", **PLACE}]}, "$.nodes[1]: either every node"),
        ({"metadata": {"d": 2}}, "edge 'e': it has 2 vertices"),
        ({"metadata": {"d": "3"}}, "$.metadata.d: expected number"),
        ({"incidences": [{"edge": 1, "node": 1, "direction": "head"}]}, "it has a direction"),
    ],
)
def test_faults(refusal, parts, message):
    assert message in refusal(document(**parts), "hif")
