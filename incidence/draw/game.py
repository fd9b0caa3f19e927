"""The pebble game, move by move."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes

from incidence.draw import layouts
from incidence.draw.copies import Board
from incidence.draw.fonts import families
from incidence.draw.lettering import Labels, own_names, text_extent, vertex_names
from incidence.draw.style import (
    BLUE,
    INK,
    ORANGE,
    PALE,
    RED,
    any_glyphs,
    fitted,
    font_size,
    legend,
    require_at_most,
    sample,
)
from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.text import counted
from pebblegame.game import AddEdge, PebbleGame
from pebblegame.hypergraph import Edge, Hypergraph

MAX_FRAMES, MAX_VERTICES = 400, 1000
PEBBLE: dict[str, Any] = {"color": ORANGE, "markeredgecolor": INK, "markeredgewidth": 0.6}
REFUSED: dict[str, Any] = {"color": RED, "linestyle": (0, (2, 1.5))}
BUTTONS = {
    "minus": "slower",
    "fast-backward": "start",
    "step-backward": "back",
    "play fa-flip-horizontal": "reverse",
    "pause": "pause",
    "play": "play",
    "step-forward": "next",
    "fast-forward": "end",
    "plus": "faster",
}


@dataclass(frozen=True)
class Position:
    """The game after a move. Copies are numbered as in `Replay.copies`."""

    caption: str
    tails: dict[int, Hashable]
    refused: tuple[int, ...] = ()
    moved: int | None = None


class Replay:
    """The positions of a recorded game, or of the paper's modified game on a system."""

    def __init__(self, subject: System | Framework | PebbleGame, labels: Labels) -> None:
        # For each refused pin: the number of moves before it, its hyperedge and its copies.
        refusals: list[tuple[int, Edge, int]] = []
        if isinstance(subject, PebbleGame):
            game = subject
            if game.accepted and not game.moves:
                raise InputError("the game must be played with record=True")
        else:
            system = as_system(subject)
            require_at_most(system.n_constraints, MAX_FRAMES, "moves")
            game = PebbleGame(system.vertices, system.d - 1, record=True)
            for edge, weight in zip(system.edges, system.weights.tolist(), strict=True):
                for _ in range(weight):
                    if not game.add(edge, system.d - len(edge)):
                        refusals.append((len(game.moves), edge, system.d - len(edge)))
        require_at_most(len(game.moves) + len(refusals), MAX_FRAMES, "moves")
        require_at_most(len(game.vertices), MAX_VERTICES, "vertices")
        self.game = game
        self.copies = game.accepted + [edge for _, edge, count in refusals for _ in range(count)]
        names = dict(enumerate(own_names(game.vertices))) | vertex_names(game.vertices, labels)
        self._names = dict(zip(game.vertices, names.values(), strict=True))
        self.positions = list(self._play(refusals))
        ending = f"End: {counted(sum(game.pebbles.values()), 'pebble')} left"
        # A recorded game does not keep what it refused.
        ending += "" if game is subject else f", {counted(len(refusals), 'pin')} refused"
        self.positions.append(replace(self.positions[-1], caption=ending, moved=None))

    def _name(self, edge: Edge) -> str:
        return f"{{{', '.join(self._names[vertex] for vertex in edge)}}}"

    def _play(self, refusals: list[tuple[int, Edge, int]]) -> Iterator[Position]:
        game, tails = self.game, dict[int, Hashable]()
        refused: tuple[int, ...] = ()
        yield Position(f"Start: {counted(game.k, 'pebble')} on each vertex", tails)
        for done, move in enumerate(game.moves, 1):
            tails, tail = tails | {move.copy: move.tail}, self._names[move.tail]
            name = self._name(move.edge)
            if isinstance(move, AddEdge):
                caption = f"Add {name}: it takes a pebble from {tail}"
            else:
                caption = f"Shift along {name}: {tail} to {self._names[move.old_tail]}"
            yield Position(caption, tails, refused, move.copy)
            for _, edge, count in (refusal for refusal in refusals if refusal[0] == done):
                first = len(game.accepted) + len(refused)
                refused += tuple(range(first, first + count))
                caption = f"Refuse {self._name(edge)}: {counted(count, 'pebble')} cannot be fetched"
                yield Position(caption, tails, refused)


class _Table:
    """The board of a replay, on which one position at a time is shown."""

    def __init__(
        self, replay: Replay, ax: Axes | None, labels: Labels, layout: layouts.Layout, seed: int
    ) -> None:
        self.replay, k = replay, replay.game.k
        graph = Hypergraph(replay.copies, vertices=replay.game.vertices)
        edges = np.array([graph.find(edge) for edge in replay.copies], np.int64)
        self.board = board = Board(graph, edges, layouts.layout(graph, layout, seed), ax)
        board.stroke(range(len(edges)), 0.7, color=PALE, zorder=0.5)
        # Each vertex's pebbles lie in a little heap on its freest side.
        columns = int(np.ceil(k**0.5)) if k > 3 else k
        heap = np.column_stack(np.divmod(np.arange(k), columns)[::-1]) * 7.5 * board.weight
        heap = heap - heap.max(axis=0) / 2
        half_size = heap.max(axis=0) + 3.5 * board.weight
        sides = [board.lettering.free_side(place, half_size, 6)[1] for place in board.places]
        self.slots = board.places[:, None] + board.unit * (np.reshape(sides, (-1, 1, 2)) + heap)
        board.draw_vertices(labels)
        self.shown: list[Any] = []
        entries = {
            "free pebble": sample(marker="o", linestyle="", **PEBBLE),
            "this move": sample(color=BLUE, linewidth=2.8),
        }
        if replay.positions[-1].refused:
            entries["refused"] = sample(**REFUSED)
        legend(board.ax, entries)

    def show(self, number: int) -> list[Any]:
        board, position = self.board, self.replay.positions[number]
        for artist in self.shown:
            artist.remove()
        tails = {copy: board.graph.index[tail] for copy, tail in position.tails.items()}
        self.shown = board.stroke(position.refused, gid="refused", **REFUSED)
        for is_moved, colour, width in ((False, INK, 1.1), (True, BLUE, 2.8)):
            copies = [copy for copy in tails if (copy == position.moved) == is_moved]
            self.shown += board.stroke(copies, width, color=colour)
            self.shown.append(board.heads(copies, [tails[copy] for copy in copies], colour))
        used = np.bincount(np.array([*tails.values()], np.int64), minlength=len(self.slots))
        free = np.arange(self.replay.game.k) >= used[:, None]
        self.shown.append(board.dots(self.slots[free], 6.5, gid="pebbles", **PEBBLE))
        caption = position.caption
        board.ax.set_title(caption, fontsize=font_size(), family=families(caption), usetex=False)
        return self.shown


class GameAnimation(FuncAnimation):
    """A matplotlib animation on the axes `ax`, which Jupyter shows with a player."""

    def __init__(self, table: _Table, interval: float) -> None:
        self.ax, self.show = table.board.ax, table.show
        self.n_frames, self.interval = len(table.replay.positions), interval
        figure = self.ax.get_figure(root=True)
        assert figure is not None
        # The layout is fixed once, or the picture would jump with the captions.
        widths = [
            text_extent(position.caption, font_size())[0] for position in table.replay.positions
        ]
        table.show(int(np.argmax(widths)))
        fitted(self.ax)
        with any_glyphs():
            figure.draw_without_rendering()
        figure.set_layout_engine("none")
        table.show(0)
        super().__init__(figure, table.show, self.n_frames, interval=interval)
        # Frames may be saved without playing the animation, which matplotlib would warn of.
        self._draw_was_started = True

    def player(self) -> str:
        """HTML with every frame and buttons to step through them. It loads nothing else."""
        page = self.to_jshtml(default_mode="once")
        # Matplotlib's buttons take their signs from a font on the web.
        page = re.sub(r"<link [^>]*>", "", page).replace("width: 36px", "min-width: 36px")
        return re.sub(r'<i class="fa fa-([^"]*)">\s*</i>', lambda icon: BUTTONS[icon[1]], page)

    def _repr_html_(self) -> str:
        from matplotlib import pyplot

        # Jupyter would otherwise show the last frame a second time.
        pyplot.close(self.ax.get_figure(root=True))
        return self.player()


def pebble_game(
    subject: System | Framework | PebbleGame,
    ax: Axes | None = None,
    *,
    labels: Labels = None,
    layout: layouts.Layout = None,
    interval: float = 900,
    seed: int = 0,
) -> GameAnimation:
    """Animate the paper's modified game on a system, or any game played with `record=True`.

    An arrow points at the tail whose pebble a copy holds. `interval` is in milliseconds.
    """
    return GameAnimation(_Table(Replay(subject, labels), ax, labels, layout, seed), interval)


def pebble_position(
    subject: System | Framework | PebbleGame,
    ax: Axes | None = None,
    *,
    frame: int = -1,
    labels: Labels = None,
    layout: layouts.Layout = None,
    seed: int = 0,
) -> Axes:
    """Draw one frame of `pebble_game`: 0 is the start and −1 the end.

    >>> pebble_position(System(3, [(0, 1)], weights=5)).get_title()
    'End: 0 pebbles left, 1 pin refused'
    """
    replay = Replay(subject, labels)
    if not -len(replay.positions) <= frame < len(replay.positions):
        raise InputError(f"the game has the frames 0 to {len(replay.positions) - 1}, not {frame}")
    table = _Table(replay, ax, labels, layout, seed)
    table.show(frame)
    return fitted(table.board.ax)
