"""Fonts for labels in scripts that matplotlib's own font lacks."""

from functools import cache

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font


def families(text: str) -> list[str]:
    """matplotlib's `font.family`, and then installed fonts for the characters that it lacks."""
    chosen = list(rcParams["font.family"])
    lacking = {sign for sign in text if not sign.isascii()}
    for family in (*chosen, *_installed()) if lacking else ():
        if found := set(filter(_characters(_file(family)).__contains__, lacking)):
            chosen += [family] * (family not in chosen)
            if not (lacking := lacking - found):
                break
    return chosen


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
