"""Fonts for labels in scripts that matplotlib's own font lacks."""

from functools import cache

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font


def families(text: str) -> list[str]:
    """matplotlib's `font.family`, and then installed fonts for the characters that it lacks."""
    chosen = list(rcParams["font.family"])
    lacking = {sign for sign in text if not sign.isascii()}
    if lacking:
        lacking -= {sign for sign in lacking for name in chosen if sign in _characters(_file(name))}
    return chosen + sorted({family for sign in lacking if (family := _family_with(sign))})


@cache
def _family_with(sign: str) -> str | None:
    return next((name for name in _installed() if sign in _characters(_file(name))), None)


@cache
def _installed() -> list[str]:
    """The upright families, sans serif first. A last resort has only a box for each script."""
    names = {
        font.name
        for font in fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and "Resort" not in font.name
    }
    return sorted(names, key=lambda name: ("Sans" not in name, name))


def _file(family: str) -> str:
    return findfont(FontProperties(family=[family]))


@cache
def _characters(file: str) -> str:
    return "".join(map(chr, get_font(file).get_charmap()))
