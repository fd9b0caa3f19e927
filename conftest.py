"""What holds for the tests, the doctests, the docs and the notebooks alike."""

import gc
import re
from importlib.util import find_spec

import pytest

ENUMERATES = re.compile(r"/explore/|\[question|examples_run\[census\.md")


def pytest_collection_finish():
    # Compiling makes much garbage, and each collection would walk all the imported libraries.
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    if find_spec("pynauty") is None:
        for item in items:
            if ENUMERATES.search(item.nodeid):
                item.add_marker(pytest.mark.skip(reason="needs pynauty"))
