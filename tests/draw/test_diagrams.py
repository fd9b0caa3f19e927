from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from incidence import InputError, LimitError, NoAnswerError, System, draw, plan, symbolic
from incidence.draw.style import line_style
from pebblegame import PebbleGame, find_labeling, modified_game
from tests.draw.reading import drawn, legend_of, nearest, outlines, points, segments

EXAMPLE3 = System(3, [(0,), (1,), (0, 2), (1, 3), (2, 3)], weights=[1, 1, 1, 1, 2])
K4 = System(4, list(combinations(range(4), 2)))
MIXED = System(4, [(0, 1, 2), (1, 2, 3), (0, 3), (0,), (1,), (1, 2)])
UNLABELED = System(4, [(0, 1, 2), (1, 2, 3), (0, 3), (0,), (1,)], weights=[2, 2, 1, 1, 1])


def flat():
    return Figure().add_subplot()


@pytest.mark.parametrize("system", [EXAMPLE3, K4, MIXED, UNLABELED])
def test_in_each_map_one_arrow_points_at_each_vertex(system):
    ax = draw.maps(system, flat())
    places = points(ax, "vertices")
    heads = drawn(ax, "tails")
    assert len(heads) == system.d - 1
    for one_map in heads:
        tails = [nearest(places, path.vertices[0]) for path in one_map.get_paths()]
        assert sorted(tails) == list(range(system.n_vertices))


def test_styles_differ_without_their_colours():
    assert len({line_style(number)["linestyle"] for number in range(12)}) == 12


def test_without_maps_the_reason_is_given():
    with pytest.raises(NoAnswerError, match="1 copy of a hyperedge for 4 tails"):
        draw.maps(System(3, [(0, 1)]))
    with pytest.raises(NoAnswerError, match=r"\{0, 1\} spans 5 copies"):
        draw.maps(System(3, [(0, 1), (1, 2)], weights=[5, 1]))


@pytest.mark.parametrize("system", [EXAMPLE3, K4, MIXED])
def test_the_pattern_is_that_of_the_jacobian(system):
    ax = draw.matrix(system, flat())
    n, k = system.n_vertices, system.d - 1
    nonzero = {(c % k * n + c // k, r) for r, c in symbolic.jacobian(system).todok()}
    assert set(map(tuple, points(ax, "nonzero").tolist())) == nonzero
    tails = np.rint([box[:4].mean(axis=0) for box in outlines(ax, "tails")]).astype(int)
    assert set(map(tuple, tails.tolist())) <= nonzero
    assert (np.arange(n * k) == np.sort(tails, axis=0).T).all()
    bands = np.array([box[0] + 0.5 for box in outlines(ax, "term")])
    assert (bands == np.column_stack([tails[:, 0] // n * n, tails[:, 1]])).all()


def test_any_laplace_term_can_be_shaded():
    term = symbolic.laplace_terms(EXAMPLE3)[-1]
    bands = [box[0] + 0.5 for box in outlines(draw.matrix(EXAMPLE3, flat(), term=term), "term")]
    assert tuple(row for column, row in bands if column == 0) == term.groups[0]
    with pytest.raises(InputError, match="of this system"):
        draw.matrix(EXAMPLE3, term=find_labeling(K4.hypergraph, 4))
    other = System(
        3, [(0,), (1,), (1, 3), (0, 2), (2, 3)], weights=[1, 1, 1, 1, 2], vertices=range(4)
    )
    with pytest.raises(InputError, match="of this system"):
        draw.matrix(other, flat(), term=term)
    assert outlines(draw.matrix(UNLABELED, flat()), "term") == []


@pytest.mark.parametrize("method", ["optimal", "theorem17"])
@pytest.mark.parametrize("n", [4, 9])
def test_a_plan_shows_every_node_and_link_apart(method, n):
    rng = np.random.default_rng(n)
    grown = [(v, int(u)) for v in range(2, n) for u in rng.choice(v, 2, replace=False)]
    found = plan(System(3, [(0,), (1,), *grown, (0, n)]), method)
    ax, graph = draw.plan(found, flat(), labels=False), found.to_networkx()
    assert len(segments(ax, "links")) == graph.number_of_edges()
    assert len(points(ax, "leaves")) == found.system.n_edges
    fan_ins = Counter(str(degree) for _, degree in graph.out_degree if degree)
    assert Counter(text.get_text() for text in ax.texts) == fan_ins
    assert pdist([*points(ax, "leaves"), *(text.get_position() for text in ax.texts)]).min() > 0.99


def test_each_move_of_the_game_keeps_every_vertex_at_two_pebbles():
    system = System(3, [(1, 3), (2, 3), (0, 1), (1, 2), (0, 2)], weights=[1, 1, 2, 2, 3])
    animation, game = draw.pebble_game(system), modified_game(system.hypergraph, 3, record=True)
    ax, verbs = animation.ax, Counter()
    places = points(ax, "vertices")
    for frame in range(animation.n_frames):
        animation.show(frame)
        free = Counter(nearest(places, pebble) for pebble in points(ax, "pebbles"))
        held = Counter(nearest(places, head[0]) for head in outlines(ax, "tails"))
        assert free + held == dict.fromkeys(range(4), 2)
        verbs[ax.get_title().split()[0]] += 1
    shifts = len(game.moves) - 8
    assert shifts > 0
    assert verbs == {"Start:": 1, "Add": 8, "Shift": shifts, "Refuse": 1, "End:": 1}


def test_any_recorded_game_can_be_shown():
    game = PebbleGame(range(3), k=2, l=3, record=True)
    assert all(map(game.add, combinations(range(3), 2)))
    assert not game.add((0, 1))
    ax = draw.pebble_position(game)
    assert (len(points(ax, "pebbles")), ax.get_title()) == (3, "End: 3 pebbles left")
    with pytest.raises(InputError, match="record=True"):
        draw.pebble_game(modified_game(K4.hypergraph, 4))
    with pytest.raises(LimitError):
        draw.pebble_game(System(3, [(0, 1)], weights=10**6))


def test_the_mosaic_holds_each_atom_in_its_place():
    atoms = np.random.default_rng(0).normal(size=(5, 6)) * [[1], [1e300], [0], [1], [1e-300]]
    image = draw.atoms(atoms, flat(), shape=(2, 3), columns=2).images[0].get_array()
    assert image.shape == (8, 7)
    for number, (top, left) in enumerate([(0, 0), (0, 4), (3, 0), (3, 4), (6, 0)]):
        tile = (image[top : top + 2, left : left + 3].ravel() - 0.5) / 0.45
        assert tile.data == pytest.approx(atoms[number] / (abs(atoms[number]).max() or 1))
    assert draw.atoms(np.eye(12), flat(), shape=(2, 2, 3)).images[0].get_array().shape[2] == 3
    assert len(draw.atoms(atoms, flat()).collections[-1].get_segments()) == 5


@pytest.mark.parametrize(
    ("atoms", "shape"), [([[np.nan]], None), ([1, 2], None), ([[1j]], None), (np.eye(6), (2, 2))]
)
def test_bad_dictionaries_are_refused(atoms, shape):
    with pytest.raises(InputError):
        draw.atoms(atoms, shape=shape)


def test_learning_curves():
    ax = draw.learning_curve({"_slow": [3, 2], "fast": [3, 0.1, 0.01]}, flat(), floor=0.005)
    assert ax.lines[1].get_xydata().tolist() == [[1, 3], [2, 0.1], [3, 0.01]]
    assert (ax.get_yscale(), legend_of(ax)) == ("log", ["_slow", "fast", "noise"])
    assert draw.learning_curve([1, 0.0], flat()).get_yscale() == "linear"


@pytest.mark.parametrize(
    "picture", [draw.hypergraph, draw.explanation, draw.flex, draw.plan, draw.pebble_position]
)
@pytest.mark.parametrize("system", [System(3, []), System(4, [], vertices="a"), System(2, [(0,)])])
def test_the_smallest_systems_can_be_drawn(picture, system, recwarn):
    ax = picture(system)
    ax.figure.draw_without_rendering()
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()
    assert [str(warning.message) for warning in recwarn] == []


@pytest.mark.parametrize("picture", [draw.hypergraph, draw.matrix, draw.pebble_position])
def test_long_labels_widen_the_figure_and_do_not_shrink_the_picture(picture):
    short, long = (picture(System(3, [("a", name)])) for name in ("b", "b" * 400))
    assert long.bbox.size == pytest.approx(short.bbox.size)
    ink, page = long.figure.get_tightbbox(), long.figure.bbox_inches
    assert page.contains(*ink.min)
    assert page.contains(*ink.max)
    assert page.size.max() < 12


def test_the_games_captions_use_the_given_names():
    ax = draw.pebble_position(System(3, [(0, 1)]), flat(), frame=1, labels={0: "a", 1: "b"})
    assert ax.get_title().startswith("Add {a, b}")


def test_a_plans_names_stay_above_its_legend_in_small_axes():
    ax = Figure((2, 1.5)).add_subplot()
    draw.plan(System(3, [("a" * 12, "b" * 12)], weights=2).add_edge(["a" * 12]), ax)
    ax.figure.draw_without_rendering()
    assert min(text.get_window_extent().y0 for text in ax.texts) > ax.bbox.y0
