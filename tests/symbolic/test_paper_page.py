import pkgutil
import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "paper.md").read_text(encoding="utf-8")


def test_every_name_on_the_page_exists():
    names = set(re.findall(r"`((?:incidence|pebblegame)\.[\w.]+)`", PAGE))
    assert len(names) > 50
    for name in names:
        pkgutil.resolve_name(name)
