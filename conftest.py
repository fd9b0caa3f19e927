"""Skip what enumerates hypergraphs, in tests, doctests, docs and notebooks, without pynauty."""

import re
from importlib.util import find_spec

import pytest

ENUMERATES = re.compile(r"/explore/|\[question|examples_run\[census\.md")


def pytest_collection_modifyitems(items):
    if find_spec("pynauty") is None:
        for item in items:
            if ENUMERATES.search(item.nodeid):
                item.add_marker(pytest.mark.skip(reason="needs pynauty"))
