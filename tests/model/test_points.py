import random
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from incidence import InputError
from incidence.model.points import as_points, format_number, kind_of, parse_number, unit_rows


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-7", -7),
        (" 4 / 6 ", Fraction(2, 3)),
        ("−1/2", Fraction(-1, 2)),
        ("1" + "0" * 5000, 10**5000),
        (".5", 0.5),
        ("1E3", 1000.0),
        ("5e-324", 5e-324),
        ("(1+2j)", 1 + 2j),
        ("1e-3 - 2.5i", 0.001 - 2.5j),
        ("-i", -1j),
        ("1e+2j", 100j),
    ],
    ids=lambda value: type(value).__name__,
)
def test_numbers_are_read_with_their_type(text, value):
    assert (type(parse_number(text)), parse_number(text)) == (type(value), value)


@pytest.mark.parametrize("text", ["", "nan", "inf", "1/0", "1 2", "1,5", "0x1", "1.2.3", "1e", "+"])
def test_other_text_is_no_number(text):
    with pytest.raises(InputError):
        parse_number(text)


def test_doubles_survive_text_bit_for_bit():
    rng = random.Random(0)
    for _ in range(2000):
        value = complex(*(rng.uniform(-1, 1) * 10.0 ** rng.randint(-323, 308) for _ in range(2)))
        back = parse_number(format_number(value))
        assert (type(back), back) == (complex, value)


@pytest.mark.parametrize(
    ("row", "kind"),
    [
        ([1, "2/3", np.int8(3)], "exact"),
        ([1, "2/3", 0.5], "real"),
        ([Decimal("0.5"), 1, np.float32(2)], "real"),
        ([1, "2j", 0.5], "complex"),
        (["1e400", 1, 1], "multiprecision"),
        ([mpmath.mpf(2), "1/3", 1j], "multiprecision"),
    ],
)
def test_an_array_has_one_kind(row, kind):
    points = as_points([row], 3)
    assert kind_of(points) == kind
    assert not points.flags.writeable


@pytest.mark.parametrize("long", ["0." + "7" * 60, "1." + "0" * 59])
def test_short_numbers_beside_long_decimals_are_as_precise(long):
    _, tenth, third = as_points([[long, "0.1", "1/3"]], 3)[0]
    with mpmath.workdps(80):
        assert abs(10 * tenth - 1) < 1e-59
        assert abs(3 * third - 1) < 1e-59


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1, 1, 1], [0, 0, 0]], "zero vector"),
        ([[1, 1], [1, np.nan]], "NaN"),
        ([[1, 1], [mpmath.inf, 1]], "infinite"),
        (np.array([[1, 1], [np.inf, 1]]), "infinite"),
        ([[1, 1], [1, 1, 1]], "the first has 2"),
        ([[1, 1], [1]], "needs 3 homogeneous or 2 affine"),
        ([[1, 1], [True, 1]], "not a number"),
        ([[1, 1], 5], "not a list"),
        ([[1.5, 1], [10**400, 1]], "too large"),
    ],
)
def test_a_bad_point_is_found(rows, cause):
    with pytest.raises(InputError, match=cause) as caught:
        as_points(rows, 3)
    assert caught.value.index == 1


@pytest.mark.parametrize("scale", [1, 10**400, Fraction(1, 10**400), 1e300, 1e-300, 1 + 0j])
def test_unit_rows_at_any_scale(scale):
    unit = unit_rows(as_points([[3 * scale, 0, 4 * scale]], 3))
    assert unit.dtype == float
    np.testing.assert_allclose(unit, [[0.6, 0, 0.8]])
