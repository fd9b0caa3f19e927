"""Tables that come in many pieces, and the kernel that reads the large ones."""

import random
from decimal import Decimal

import numpy as np
import pytest

from incidence import InputError
from incidence.formats import reading, tables
from incidence.formats.doubles import plain_rows
from incidence.formats.matrices import read_matrix
from tests.formats.samples import damaged


@pytest.fixture
def outcome(file_of, monkeypatch):
    """The rows or the refusal, from small pieces, with or without the kernel."""
    monkeypatch.setattr(reading, "PIECE", 64)

    def read(content, compiled=False):
        monkeypatch.setattr(tables, "_PIECES_WORTH_COMPILING", 0 if compiled else 10**9)
        try:
            return read_matrix(file_of(content, "csv")).tolist()
        except InputError as error:
            return str(error)

    return read


def test_what_stands_far_down_still_counts(outcome):
    top = "7;7\n" * 100
    assert outcome(top + "1,5;1.234\n")[-1] == [1.5, 1234]
    assert "line 101: 1,234 may have a decimal mark" in outcome(top + "1,234;7\n")
    assert "line 201, column 2" in outcome(top + "\n" * 100 + "7;x")
    assert outcome("# a note\n" * 100 + "7,5\n7,5\n") == [[7, 5]] * 2
    octave = "# name: X\n# type: matrix\n" + "7 7\n" * 100
    assert "Octave" in outcome(octave + octave)


@pytest.mark.parametrize("size", [1000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_every_double_is_read_back_bit_for_bit(size):
    doubles = np.random.default_rng(0).integers(2**64, size=size, dtype=np.uint64).view(float)
    doubles = doubles[np.isfinite(doubles)]
    doubles = np.append(doubles[abs(doubles) > 1e-307], [0.0, -0.0, 1, 0.5, np.finfo(float).max])
    for style in "%.17g", "%.18e", "%+30.16E":
        text = "".join(style % value + "\n" for value in doubles.tolist())
        assert plain_rows(text, 1, ",", ".").tobytes() == doubles.tobytes()


@pytest.mark.slow
def test_hard_numbers_are_rounded_as_python_does_or_left_to_it():
    rng = random.Random(0)
    texts = ["9007199254740993", "1e23", "2.2250738585072011e-308", "1.7976931348623159e308"]
    texts += ["0" * 30 + "1.5", "0." + "0" * 30 + "15", "1" + "0" * 19, "5.", ".5", "0e999"]
    for _ in range(20_000):
        value = rng.random() * 2.0 ** rng.choice([rng.randint(-1070, 1023), rng.randint(-9, 64)])
        half = (Decimal(value) + Decimal(np.nextafter(value, 0))) / 2
        texts += [f"{half:.{rng.randint(15, 18)}e}", f"{value % 1e6:.{rng.randint(0, 13)}f}"]
    found = {text: plain_rows(text + "\n", 1, ",", ".") for text in texts}
    settled = {text: rows[0, 0] for text, rows in found.items() if rows is not None}
    assert settled == {text: float(text) for text in settled}
    assert len(settled) > 0.9 * len(found)
    for text in "", ".", "-", "1e", "1e+", "1.2.3", "--1", "1 2", "1e999", "nan", "1,2", "0.5é":
        assert plain_rows(text + "\n", 1, ",", ".") is None


@pytest.mark.slow
@pytest.mark.parametrize(("separator", "mark"), [",.", ";,", "\t.", " .", " ,", (", ", ".")])
def test_the_kernel_changes_no_result_and_no_refusal(outcome, separator, mark):
    rng = random.Random(0)
    for trial in range(300):
        style = rng.choice(["%r", "%.3f", "%.0f", "%10.2e", '"%.2f"'])
        labels, end = rng.choice(["", "%d", "r%d", '"%d"']), rng.choice(["\n", separator + "\n"])
        rows = [[style % rng.gauss(0, 9) for _ in range(3)] for _ in range(70)]
        if labels:
            rows = [["id", *"xyz"]] + [[labels % k, *row] for k, row in enumerate(rows)]
        text = "".join(separator.join(row) + end for row in rows).replace(".", mark).encode()
        text = text[:-200] + damaged(rng, text[-200:]) if trial % 5 else text
        text = text.decode(errors="ignore").replace("\0", "")
        assert outcome(text, compiled=True) == outcome(text), text
