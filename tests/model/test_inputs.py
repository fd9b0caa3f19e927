"""Systems from the objects of other libraries."""

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.sparse import eye_array

from incidence import InputError, System

EDGES = [(0, 1), (1, 2)]
PATH = System(4, EDGES, weights=[2, 1])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame([*EDGES, (1, 0)]),
        pd.DataFrame({"Weight": [2.0, None], "u": [0, 1], "v": [1, 2]}),
        pd.DataFrame({"source": [0, 1], "target": [1, 2], "key": [7, 8], "weight": [2, 1]}),
        pd.DataFrame({"from": [0, 1], "to": [1, 2], "length": [7, 8], "count": [2, 1]}),
        pd.DataFrame({"Unnamed: 0": [5, 6], "u": [0, 1], "v": [1, 2], "multiplicity": [2, 1]}),
        pd.DataFrame({"id": [0, 1], "parent": [1, 2], "weight": [2, 1]}),
        pd.DataFrame({"id": [7, 8], "edge": EDGES, "weight": [2, 1]}),
        pd.DataFrame({"source": [0, 1], " target": [1, 2], " Pins": [2, 1]}),
        pd.DataFrame({"edge": [7, 8, 9], "u": [0, 1, 0], "v": [1, 2, 1]}),
        pd.DataFrame({"source": [0, None], "target": [1, 1], "vertex3": [None, 2], "pins": [2, 1]}),
        pd.DataFrame({"source": [0, 1, 1], "target": [1, 2, 0]}).set_index("source"),
        pd.DataFrame({"child": [0, 1, 0], "parent": [1, 2, 1]}).value_counts().to_frame("weight"),
        pd.DataFrame([(0, 1, ""), (1, 2, ""), (1, "", 0)]),
        np.ma.masked_equal([(0, 1, -1), (1, 2, -1), (-1, 1, 0)], -1),
        pd.DataFrame([(0, None, 1), (1, 2, None), (0, 1, None)]),
    ],
)
def test_frames_of_hyperedges(frame):
    system = System(4, frame)
    assert system == PATH
    assert {type(vertex) for vertex in system.vertices} == {int}


def test_xgis_hypergraphs():
    hypergraph = pytest.importorskip("xgi").Hypergraph()
    hypergraph.add_edge([0, 1], weight=2)
    hypergraph.add_edge([1, 2])
    hypergraph.add_node(3)
    assert System(4, hypergraph) == System(4, EDGES, weights=[2, 1], vertices=range(4))


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pd.Series,
        iter,
        sympy.Matrix,
        lambda rows: list(map(sympy.Point, rows)),
        lambda rows: list(map(sympy.Matrix, rows)),
    ],
)
def test_points_of_other_libraries(convert):
    rows = [(1, 2), (3, 4), (5, 7)]
    system = System(3, EDGES, pins=convert(rows[:2]), positions=convert(rows))
    assert system == System(3, EDGES, pins=rows[:2], positions=rows)
    assert system.pins.dtype == object


def test_sympys_irrationals_become_doubles():
    system = System(3, [(0,)], pins=[(sympy.sqrt(2), 1 + sympy.I)])
    assert system.pins.tolist() == [[2**0.5, 1 + 1j, 1]]


def test_positions_follow_a_frames_index():
    frame = pd.DataFrame([(5, 0), (6, 0), (7, 0)], index=[2, 0, 1])
    assert System(3, EDGES, positions=frame).positions[:, 0].tolist() == [6, 7, 5]
    with pytest.raises(InputError, match="vertex 0 has no position"):
        System(3, EDGES, positions=frame.set_axis([1, 2, 3]))


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        ([(0, None), (1, None)], "None is no vertex"),
        ([(0, float("nan"))], "nan is no vertex"),
        ([(0, pd.NA)], "<NA> is no vertex"),
        (eye_array(2), "from_codes"),
    ],
)
def test_what_lists_no_hyperedges_is_refused(edges, cause):
    with pytest.raises(InputError, match=cause):
        System(4, edges)


def test_what_holds_no_coordinate_is_refused():
    with pytest.raises(InputError, match="'id' holds no coordinate"):
        System(3, [(0, 1)], positions=pd.DataFrame({"id": [0, 1], "x": [4, 5], "y": [6, 7]}))
    with pytest.raises(InputError, match="masked"):
        System(3, [(0, 1)], pins=np.ma.masked_equal([(1, 2, -1)], -1))


def test_a_mask_is_not_the_vertices_0_and_1():
    for convert in list, np.array, pd.Series:
        assert PATH.subsystem(convert([False, True, True])).edges == ((1, 2),)
    with pytest.raises(InputError, match="mask"):
        PATH.subsystem([True])


def test_one_weight_for_all():
    assert PATH.with_weights(1) == System(4, EDGES)


def test_pins_and_weights_whose_index_has_another_order_are_refused():
    table = pd.DataFrame({"u": [1, 0, 0], "v": [2, 1, 2], "x": [5, 6, 7], "y": [1, 2, 4]})
    edges, pins, mixed = table[["u", "v"]], table[["x", "y"]], table.sort_values("y")[::-1]
    system = System(3, edges, pins=pins)
    assert System(3, mixed[["u", "v"]], pins=mixed[["x", "y"]]).pins[0].tolist() == [7, 4, 1]
    assert system.with_pins(table.set_index(["u", "v"])) == system
    for build in (
        lambda: System(3, mixed[["u", "v"]], pins=pins),
        lambda: System(3, edges, weights=mixed["x"]),
        lambda: system.with_pins(mixed.set_index(["u", "v"])),
        lambda: system.with_pins(None).with_weights(mixed["x"]),
    ):
        with pytest.raises(InputError, match="another order"):
            build()
    with pytest.raises(InputError, match="'weight' holds no coordinate"):
        System(3, edges, pins=pins.assign(weight=2))


def test_a_frames_column_that_may_hold_vertices_or_weights_is_refused():
    edges = pd.DataFrame({"source": [0, 1, 0], "target": [1, 2, 1]})
    counts = edges.groupby(["source", "target"]).size()
    lengths = pd.DataFrame({"u": [0, 1], "v": [1, 2], "length": [7, 8]})
    for frame in counts.reset_index(), counts.to_frame("size"), lengths:
        with pytest.raises(InputError, match="is not known"):
            System(4, frame)
