import io
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from incidence import InputError, System, draw, save
from incidence.formats.dictionaries import save_dictionary

LABELS = ["$x$", "a_b^c~", "50% #1 &", r"\end{x}", "<b>\"'|", "é α", "字", r"\$", "--{}"]
RING = System(3, list(zip(LABELS, LABELS[1:] + LABELS[:1], strict=True)), weights=2)
TRIANGLE = System(3, [(0, 1), (1, 2), (0, 2)], weights=2)
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")


def svg_texts(path):
    texts = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return [text.text for text in texts]


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("picture", [draw.hypergraph, draw.maps, draw.matrix, draw.pebble_position])
def test_labels_stay_text_in_svg(picture, tmp_path):
    draw.save(picture(RING), tmp_path / "ring.svg")
    assert set(LABELS) <= set(svg_texts(tmp_path / "ring.svg"))


@pytest.mark.slow
@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("picture", [draw.plan, draw.matrix, draw.pebble_position])
def test_another_font_gives_a_character_that_matplotlibs_lacks(picture, tmp_path):
    # Of the fonts that come with matplotlib, only STIX has this script letter.
    options = {"frame": 1} if picture is draw.pebble_position else {}
    draw.save(picture(System(2, [("\U0001d49c",)]), **options), tmp_path / "a.png", dpi=20)


def test_control_characters_do_not_break_svg(tmp_path):
    draw.save(draw.plan(System(3, [("a\x00", "$b\n")])), tmp_path / "plan.svg")
    assert r"a\x00, $b\n" in svg_texts(tmp_path / "plan.svg")


def test_tikz_escapes_labels_and_keeps_the_geometry(tmp_path):
    draw.save(draw.hypergraph(RING), tmp_path / "ring.tikz")
    nodes = re.findall(r"\\node.* at \S+ \{(.*)\};", (tmp_path / "ring.tikz").read_text("utf-8"))
    assert nodes[0:3:2] == [r"\$x\$", r"50\% \#1 \&"]
    assert nodes[5:7] == [r"é $\alpha$", r"\ifdefined\Umathcode 字\else[U+5B57]\fi{}"]

    right = TRIANGLE.with_positions([(0, 0), (4, 0), (0, 3)])
    draw.save(draw.framework(right, chart="given"), tmp_path / "right.tikz")
    lines = re.findall(
        r"1\.3bp.*\((.*),(.*)\) -- \((.*),(.*)\);", (tmp_path / "right.tikz").read_text()
    )
    sides = np.hypot(*np.diff(np.array(lines, float).reshape(3, 2, 2), axis=1)[:, 0].T)
    assert 4 * sides / sides[0] == pytest.approx([4, 5, 3], abs=0.01)


@needs_tex
def test_tikz_compiles_whatever_the_text(tmp_path):
    figure = Figure(figsize=(12, 8))
    ring, space, mosaic, curve, maps, letters = figure.subplots(2, 3).flat
    draw.hypergraph(RING, ring)
    draw.flex(System(4, [(0, 1, 2), (2, 3)]), space)
    draw.atoms(-np.ones((3, 16)), mosaic)
    draw.learning_curve([100, 1, 0.1], curve)
    draw.maps(TRIANGLE, maps, rows=True)
    for first in range(32, 0x400, 64):
        letters.text(
            0, first / 0x400, "".join(map(chr, range(first, first + 64))), parse_math=False
        )
    draw.save(figure, tmp_path / "all of it.tex")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all of it.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "(1 page" in done.stdout.replace("\n", "")
    # Of the four tiles, the one at the bottom right is empty.
    pixels = Image.open(tmp_path / "all-of-it-image1.png").convert("L")
    assert (np.array(pixels.resize((2, 2))) > 128).tolist() == [[False, False], [False, True]]


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml"), ("tikz", rb"\begin{tikzpicture}")],
)
def test_the_same_picture_gives_the_same_file(suffix, start, tmp_path):
    files = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path in files:
        draw.save(draw.hypergraph(TRIANGLE), path)
    assert files[0].read_bytes() == files[1].read_bytes()
    assert files[0].read_bytes().startswith(start)


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "old.png").write_bytes(b"old")
    with pytest.raises(ValueError, match="nosuchcommand"):
        draw.save(draw.hypergraph(TRIANGLE, labels={0: r"$\nosuchcommand$"}), path)
    with pytest.raises(InputError, match="dpi"):
        draw.save(draw.hypergraph(TRIANGLE), path, dpi=1e6)
    assert [(one, one.read_bytes()) for one in tmp_path.iterdir()] == [(path, b"old")]


@pytest.mark.slow
def test_the_animation_has_a_frame_for_each_move(tmp_path):
    game = draw.pebble_game(System(3, [(0, 1)], weights=2))
    for suffix in ("gif", "html", "pdf"):
        draw.save(game, tmp_path / f"game.{suffix}", dpi=40)
    page = (tmp_path / "game.html").read_text()
    assert Image.open(tmp_path / "game.gif").n_frames == page.count("data:image/png") == 4
    assert b"/Count 4" in (tmp_path / "game.pdf").read_bytes()
    assert "https:" not in page


@pytest.fixture
def examples(pytestconfig):
    return pytestconfig.rootpath / "examples"


@pytest.mark.parametrize(
    ("name", "options", "text"),
    [
        ("example3", [], "v4"),
        ("k5-spread", [], "e"),
        ("counterexample", ["--show", "explanation"], "dependent set"),
        ("counterexample", ["--show", "flex"], "a flex (1 degree of freedom)"),
        ("example3", ["--show", "maps", "--rows"], "map 2"),
        ("example3", ["--show", "matrix"], "one Laplace term"),
        ("shared_base", ["--show", "plan"], "maximum fan-in 7"),
        ("shared_base", ["--show", "plan", "--method", "theorem17"], "maximum fan-in 8"),
        ("k5-spread", ["--show", "realizations"], "4 of 4"),
        ("example3", ["--show", "game", "--frame", "0"], "Start: 2 pebbles on each vertex"),
    ],
)
def test_the_command_draws_each_picture(cli, examples, tmp_path, name, options, text):
    outcome = cli("draw", examples / f"{name}.json", "-o", tmp_path / "a.svg", "--json", *options)
    assert (outcome.status, outcome.err, json.loads(outcome.out)["format"]) == (0, "", "svg")
    assert text in svg_texts(tmp_path / "a.svg")


def test_the_command_reads_standard_input_and_dictionaries(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"ann bo\nbo cy\n")))
    assert cli("draw", "-", "-d", 3, "--format", "edgelist", "-o", "a.svg").status == 0
    assert svg_texts("a.svg") == ["ann", "bo", "cy"]
    save_dictionary("d.npz", np.eye(16), {"errors": [2.0, 1.0]})
    assert cli("draw", "d.npz", "-o", "d.png").out == "wrote d.png (atoms)\n"
    assert cli("draw", "d.npz", "-o", "d.svg", "--show", "curve").status == 0
    assert "iteration" in svg_texts("d.svg")


def test_pins_without_a_realization_are_not_drawn_as_if_they_had_one(cli, tmp_path):
    save(System(3, [(0, 1)], pins=[[(0, 0), (1, 0), (0, 1)]]), path := tmp_path / "no.json")
    outcome = cli("draw", path, "-o", tmp_path / "a.png")
    assert (outcome.status, "(hypergraph)" in outcome.out) == (0, True)
    assert "without the given pins" in outcome.err
    assert cli("draw", path, "-o", tmp_path / "b.png", "--show", "framework").status == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["one.json", "-o", "a.jpg"], "must end in .png"),
        (["one.json", "-o", "a.png", "--show", "game"], "must end in .gif"),
        (["one.json", "-o", "a.png", "--frame", "1"], "--frame goes with --show game"),
        (["one.json", "-o", "a.png", "--show", "game", "--frame", "99"], "frames 0 to 7"),
        (["one.json", "-o", "nowhere/a.png"], "nowhere/a.png"),
        (["two.jsonl", "-o", "a.png"], "choose one with --index"),
        (["two.jsonl", "-o", "a.png", "--index", "2"], "no system of index 2"),
        (["d.npy", "-o", "a.png", "--shape", "big"], "must look like 8x8"),
        (["d.npy", "-o", "a.png", "--show", "curve"], "no learning curve"),
    ],
)
def test_bad_commands_get_one_line(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    save(TRIANGLE, "one.json")
    save([TRIANGLE, TRIANGLE], "two.jsonl")
    np.save("d.npy", np.eye(4))
    outcome = cli("draw", *arguments)
    assert (outcome.status, outcome.err.count("\n"), len(list(tmp_path.iterdir()))) == (2, 1, 3)
    assert message in outcome.err


def test_a_picture_in_space_is_cut_to_its_ink(tmp_path):
    ax = draw.hypergraph(System(4, [("a" * 40, "b"), ("b", "c"), ("c", "d" * 40)]))
    draw.save(ax, tmp_path / "a.png", dpi=100)
    rows, columns = np.nonzero(
        pixels := np.array(Image.open(tmp_path / "a.png").convert("L")) < 255
    )
    margins = rows.min(), columns.min(), *np.subtract(pixels.shape, [rows.max(), columns.max()])
    assert 0 < min(margins) <= max(margins) < 15


def test_saved_realizations_are_drawn_side_by_side(cli, tmp_path):
    line = System(3, [("a", "b")], pins=[[(1, 0), (2, 0)]])
    line = line.with_metadata({"realization": {"completeness": "incomplete"}})
    save([line.with_positions([(0, 0), (x, 0)]) for x in (3, 4j, 5)], tmp_path / "all.jsonl")
    arguments = "draw", tmp_path / "all.jsonl", "--show", "realizations", "-o", tmp_path / "a.svg"
    assert cli(*arguments).status == 0
    titles = [text.split(",")[0] for text in svg_texts(tmp_path / "a.svg") if " of " in text]
    assert titles == ["1 of 2 or more", "2 of 2 or more"]
    save([line, TRIANGLE], tmp_path / "all.jsonl")
    assert "--index" in cli(*arguments).err


def test_a_tolerance_accepts_rounded_pins(cli, tmp_path):
    line = System(3, [("a", "b")], pins=[(1, 0.333333)], positions=[(0, 0), (3, 1)])
    save(line, tmp_path / "typed.json")
    for options, is_circled in ((), True), (("--tolerance", "1e-5"), False):
        assert cli("draw", tmp_path / "typed.json", "-o", tmp_path / "a.svg", *options).status == 0
        assert ("pin off its span" in svg_texts(tmp_path / "a.svg")) == is_circled
