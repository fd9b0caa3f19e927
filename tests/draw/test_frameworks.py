from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from incidence import Framework, InputError, LimitError, NoAnswerError, System, draw, load
from incidence.draw.layouts import layout
from incidence.draw.placing import laid_out
from incidence.rigidity import check
from incidence.rigidity.frameworks import analyse, random_framework
from tests.draw.reading import drawn, legend_of, nearest, points, segments

K5 = list(combinations(range(5), 2))
TRIANGLE = [(0, 1), (1, 2), (0, 2)]


def flat():
    return Figure().add_subplot()


def off_line(system, vertices, pins):
    """The largest distance of a pin from its edge's line, in widths of the picture."""
    ends = vertices[np.repeat(np.array(system.edges), system.weights, axis=0)]
    along = ends[:, 1] - ends[:, 0]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    offset = pins - ends[:, 0]
    offset -= along * (offset * along).sum(axis=1, keepdims=True)
    return np.abs(offset).max() / np.ptp(vertices, axis=0).max()


def assert_in_view(ax):
    shown = np.vstack([points(ax, "vertices"), points(ax, "pins")])
    limits = [ax.get_xlim(), ax.get_ylim(), *([ax.get_zlim()] if ax.name == "3d" else [])]
    low, high = np.transpose(limits)
    assert ((low < shown) & (shown < high)).all()


@pytest.mark.parametrize("d", [3, 4, 5, 12])
@pytest.mark.parametrize("exact", [False, True])
def test_pins_are_drawn_on_their_lines_and_in_view(d, exact):
    framework = random_framework(System(d, K5), seed=d, exact=exact)
    ax = draw.framework(framework)
    assert (ax.name == "3d") == (d == 4)
    assert off_line(framework.system, points(ax, "vertices"), points(ax, "pins")) < 1e-9
    assert_in_view(ax)
    assert drawn(ax, "strays") == []


@pytest.mark.parametrize(
    "positions",
    [
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        [(0, 0, 1), (1, 0, 1), (10**6, 10**6, 1)],
        [(10**400, 0, 1), (0, 10**400, 1), (0, 0, Fraction(1, 10**400))],
    ],
    ids=["infinite", "far", "huge"],
)
def test_a_chart_is_found_that_parts_the_points(positions):
    rows = np.array(positions, object)
    rows = rows * np.array([[Fraction(1, 1) / max(map(abs, row))] for row in rows])
    system = System(3, TRIANGLE, pins=[rows[a] + 2 * rows[b] for a, b in TRIANGLE])
    ax = draw.framework(Framework(system, positions), flat())
    shown = np.vstack([points(ax, "vertices"), points(ax, "pins")])
    assert pdist(shown).min() > 0.1 * pdist(shown).max()
    assert off_line(system, shown[:3], shown[3:]) < 1e-6
    assert_in_view(ax)


def test_legible_coordinates_are_kept():
    corners = [(0, 0), (4, 0), (1, 3)]
    system = System(3, TRIANGLE, pins=[(2, 0), (2, 2), (2, 6)], positions=corners)
    given = flat()
    assert draw.framework(system, given) is given
    assert points(given, "vertices") == pytest.approx(np.array(corners))
    without_pins = draw.framework(system.with_pins(None), flat())
    assert points(without_pins, "vertices") == pytest.approx(np.array(corners))
    assert off_line(system, np.array(corners, float), points(without_pins, "pins")) < 1e-12


def test_a_pin_off_its_span_is_circled():
    system = System(3, TRIANGLE, pins=[(2, 0), (3, 2), (2, 6)], positions=[(0, 0), (4, 0), (1, 3)])
    assert points(draw.framework(system, flat()), "strays") == pytest.approx(np.array([[3, 2]]))


def test_a_line_is_broken_where_it_passes_behind_another():
    system = System(4, [(0, 1), (2, 3)], positions=[(-1, 0, 0), (1, 0, 0), (0, 1, -1), (0, 1, 1)])
    pieces = segments(draw.framework(system, flat(), chart="given", view=(0, -90)), "spans")
    is_upright = np.abs(pieces[:, 0, 0] - pieces[:, 1, 0]) < 1e-9
    assert is_upright.tolist() == [False, True, True]


@pytest.mark.parametrize("d", [2, 3, 4, 6])
def test_the_framework_of_a_layout_is_generic(d):
    rng = np.random.default_rng(d)
    edges = [rng.choice(7, rng.integers(1, d), replace=False).tolist() for _ in range(11)]
    system = System(d, edges, vertices=range(8))
    assert analyse(laid_out(system)).rank == check(system).rank
    ax = draw.hypergraph(system)
    assert (len(points(ax, "vertices")), len(points(ax, "pins"))) == (8, 11)
    assert_in_view(ax)


@pytest.mark.parametrize(
    "graph",
    [nx.grid_2d_graph(5, 5), nx.wheel_graph(8), nx.disjoint_union_all([nx.cycle_graph(4)] * 9)],
    ids=["grid", "wheel", "components"],
)
def test_layouts_of_plane_graphs_have_no_crossings(graph):
    system = System(3, graph)
    places = dict(zip(system.vertices, layout(system.hypergraph) @ [1, 1j], strict=True))

    def parts(edge, other):
        a, b, c, e = (places[vertex] for vertex in (*edge, *other))
        return ((c - a) / (b - a)).imag * ((e - a) / (b - a)).imag < -1e-9

    assert not any(parts(e, f) and parts(f, e) for e, f in combinations(system.edges, 2))


def test_a_large_hub_is_spread_out():
    places = layout(System(3, nx.star_graph(1000)).hypergraph)
    radii = np.linalg.norm(places[1:] - places[0], axis=1)
    assert np.median(radii) > 0.4 * radii.max()


@pytest.mark.parametrize("d", [3, 4, 5])
@pytest.mark.parametrize("exact", [False, True])
def test_the_arrows_keep_the_pins_on_their_lines(d, exact):
    system = System(d, [*TRIANGLE, (2, 3), (3, 0)])
    # A bare system gets rounded affine positions, whose rows do not have length 1.
    ax = draw.flex(random_framework(system, exact=True) if exact else system, flat())
    vertices, pins, shafts = points(ax, "vertices"), points(ax, "pins"), segments(ax, "flex")
    assert legend_of(ax) == [f"a flex ({check(system).dof} degrees of freedom)"]
    # A shaft stops short of its tip, which is the first corner of its head.
    heads = next(polygons for polygons in ax.collections if polygons.get_zorder() == 5)
    steps = np.array([path.vertices[0] for path in heads.get_paths()]) - shafts[:, 0]
    assert off_line(system, vertices + 1e-6 * steps, pins) < 1e-9
    assert off_line(system, vertices + 1e-6 * steps[::-1], pins) > 1e-8


@pytest.mark.parametrize("scale", [1, 1e5, Fraction(1, 10**5)])
def test_the_given_chart_keeps_the_coordinates(scale):
    pins, positions = np.array([(0, 0), (4, 2)]) * scale, np.array([(0, 0), (2, 1)]) * scale
    ax = draw.flex(System(3, [(0,), (0, 1)], pins=pins, positions=positions), flat(), chart="given")
    assert segments(ax, "flex")[:, 0] / float(scale) == pytest.approx(np.array([[2, 1]]))
    (onward,) = (lines.get_segments() for lines in ax.collections if lines.get_zorder() == 2)
    assert np.array(onward) / float(scale) == pytest.approx(np.array([[(2, 1), (4, 2)]]))


def test_a_flex_that_the_chart_hides_is_not_drawn_from_rounding_errors():
    # The two planes meet in the line through vertex 0 along the third axis.
    p = 1.1 * np.array([(1, 2, 0, 1), (5, 1, 1, 2), (-3, 4, 2, 0), (5, 1, 7, 2), (-3, 4, 9, 0)])
    edges = [(0, 1, 3), (0, 2, 4), (1,), (2,), (3,), (4,)]
    pins = [p[list(edge)].mean(axis=0) for edge in edges]
    system = System(5, edges, vertices=range(5), pins=pins, positions=p)
    ax = draw.flex(system, flat(), chart="given")
    assert drawn(ax, "flex") == []
    assert legend_of(ax) == ["a flex (1 degree of freedom), which this chart hides"]


def test_every_vertex_that_can_move_has_a_visible_arrow():
    shafts = segments(draw.flex(System(3, nx.grid_2d_graph(4, 4)), flat()), "flex")
    sizes = np.linalg.norm(shafts[:, 1] - shafts[:, 0], axis=1)
    assert (len(sizes), sizes.min() > 0.3 * sizes.max()) == (16, True)


@pytest.mark.parametrize("d", [4, 5])
def test_many_faces_keep_their_outlines(d, monkeypatch):
    monkeypatch.setattr("incidence.draw.scene.MAX_DETAILED", 1)
    ax = draw.hypergraph(System(d, [(0, 1, 2), (1, 2, 3)]), labels=False)
    ax.figure.draw_without_rendering()
    (faces,) = ax.collections
    assert [len(x) for x in (faces.get_paths(), faces.get_edgecolor())] == [2, 2]
    assert not len(faces.get_facecolor())


def test_pins_that_coincide_are_counted():
    ax = draw.hypergraph(System(3, [("a",), ("b",)], weights=[3, 1]), flat())
    assert [text.get_text() for text in ax.texts] == ["a", "b", "×3"]


def test_different_labels_never_look_alike():
    first, second = (f"{'a' * 30}{middle}{'z' * 30}" for middle in "12")
    ax = draw.hypergraph(System(3, [], vertices=[first, second, "b" * 50, 2, "2"]), flat())
    shortened = f"{'b' * 20}…{'b' * 20}"
    assert [text.get_text() for text in ax.texts] == [first, second, shortened, "2", "'2'"]


def test_text_follows_matplotlibs_font_size():
    with rc_context({"font.size": 15}):
        ax = draw.explanation(System(3, [(0,)]), flat())
    assert [text.get_size() for text in (*ax.texts, *ax.get_legend().texts)] == [15, 12]


def test_only_a_label_that_covers_lines_has_a_backing():
    ax = draw.hypergraph(System(3, nx.star_graph(20)), flat())
    assert [text.get_text() for text in ax.texts if text.get_bbox_patch()] == ["0"]


def test_a_rigid_framework_has_no_arrows():
    ax = draw.flex(System(3, K5), flat())
    assert (drawn(ax, "flex"), legend_of(ax)) == ([], ["no flex (0 degrees of freedom)"])


def test_the_rigid_part_and_a_dependent_set_are_marked():
    places = np.array([(0, 0), (2, 0), (1, 2), (4, 1), (5, 3)], float)
    system = System(3, [*TRIANGLE, (1, 3), (3, 4)], weights=[3, 2, 2, 1, 1])
    ax = draw.explanation(system, flat(), layout=places)
    assert [nearest(places, point) for point in points(ax, "fixed")] == [0, 1, 2]
    assert [nearest(places, point) for point in points(ax, "moving")] == [3, 4]
    assert [[nearest(places, end) for end in band] for band in segments(ax, "highlight")] == [
        [0, 1]
    ]


def test_the_band_of_a_face_holds_its_pins_and_not_those_of_its_sides():
    ax = draw.hypergraph(System(5, [(0, 1, 2), (0, 1)]), flat(), highlight=[(2, 1, 0)])
    starts, ends = segments(ax, "highlight").swapaxes(0, 1)
    detours = [
        (np.hypot(*(starts - pin).T) + np.hypot(*(ends - pin).T) - np.hypot(*(ends - starts).T))
        for pin in points(ax, "pins")
    ]
    assert [detour.min() < 1e-9 for detour in detours] == [True, False]


def test_a_dependent_set_with_only_some_pins_of_an_edge_says_how_many():
    ax = draw.explanation(System(3, [(0, 1)], weights=5), flat(), labels=False)
    assert [text.get_text() for text in ax.texts] == ["3 of 5"]


def test_realizations_share_their_pins(pytestconfig):
    system = load(pytestconfig.rootpath / "examples/k5-spread.json")
    axes = draw.realizations(system)
    assert [ax.get_title() for ax in axes] == [f"{number} of 4" for number in range(1, 5)]
    for ax in axes:
        assert points(ax, "pins") == pytest.approx(system.pins[:, :2].astype(float))
        assert off_line(System(3, K5), points(ax, "vertices"), points(ax, "pins")) < 1e-9
        assert ax.get_xlim() == axes[0].get_xlim()
    assert pdist([points(ax, "vertices").ravel() for ax in axes]).min() > 1


def test_realizations_without_pins_get_random_ones():
    (ax,) = draw.realizations(system := System(3, TRIANGLE, weights=2))
    assert off_line(system, points(ax, "vertices"), points(ax, "pins")) < 1e-9


def kite(d, unit, offset=0):
    corners = np.array([(0, 0, 1), (4, 0, 0), (5, 3, 2), (1, 4, 7)], object)[:, : d - 1]
    corners = (corners + offset) * unit
    edges = np.array([(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)])
    pins = (corners[edges[:, 0]] + 3 * corners[edges[:, 1]]) / 4
    return Framework(System(d, edges, pins=pins.tolist()), corners.tolist())


def shape_of(ax):
    shown = np.vstack([points(ax, "vertices"), points(ax, "pins")])
    return (shown - shown[0]) / np.ptp(shown, axis=0).max()


@pytest.mark.parametrize("d", [3, 4])
@pytest.mark.parametrize("unit", [1e-200, 1e-12, 1e14, 1e200, Fraction(10**400)], ids=range(5))
def test_a_picture_is_the_same_in_any_unit(d, unit):
    usual, scaled = (draw.flex(kite(d, size), flat(), chart="given") for size in (1.0, unit))
    assert np.allclose(shape_of(usual), shape_of(scaled))
    assert legend_of(usual) == legend_of(scaled)
    assert_in_view(scaled)
    # An arrow's end is a framework on the same pins, to the first order.
    if d == 3:
        vertices, shafts = points(scaled, "vertices"), segments(scaled, "flex")
        steps = np.diff(shafts, axis=1)[:, 0]
        assert len(steps) == 4
        assert off_line(kite(d, 1.0).system, vertices + 1e-6 * steps, points(scaled, "pins")) < 1e-7
        places = np.array([(0, 0), (4, 0), (5, 3), (1, 4)]) * float(min(unit, 1e300))
        laid = draw.hypergraph(kite(d, 1.0), flat(), layout=places)
        assert np.allclose(shape_of(laid)[:4], shape_of(usual)[:4], atol=0.01)


def test_the_best_chart_spreads_a_figure_far_from_the_origin():
    shown = shape_of(draw.framework(kite(3, 1.0, 10**7), flat(), chart="best"))
    assert pdist(shown).min() > 0.05


def test_what_cannot_be_drawn_is_refused():
    edge = System(3, [(0, 1)], pins=[(1, 0, 0)])
    for number in 1j, "1.00000000000000000000001+1j":
        with pytest.raises(InputError, match="not real"):
            draw.framework(Framework(edge, [(number, 0, 1), (1, 0, 1)]))
    with pytest.raises(InputError, match="at infinity"):
        draw.framework(Framework(edge, [(0, 0, 1), (1, 0, 1)]), chart="given")
    with pytest.raises(InputError, match="not a hyperedge"):
        draw.hypergraph(edge, highlight=[(0, 2)])
    with pytest.raises(InputError, match="no place for vertex 1"):
        draw.hypergraph(edge, layout={0: (0, 0)})
    for labels in ["a", "b"], {"0": "a"}:
        with pytest.raises(InputError, match="labels"):
            draw.hypergraph(edge, flat(), labels=labels)
    with pytest.raises(NoAnswerError, match="nothing to draw"):
        draw.realizations([])
    with pytest.raises(LimitError, match="labels"):
        draw.hypergraph(System(3, [], vertices=range(2001)), labels=True)
    with pytest.raises(LimitError):
        draw.hypergraph(System(3, [], vertices=range(200_001)))
