"""Compiled kernels on disk: reused while they are right, and never in the way."""

import importlib
import sys

import numba.core.caching
import pytest

from pebblegame import kernel_cache

CALLEE = (
    "from pebblegame.jit import kernel\nOFFSET = {}\n@kernel\ndef scale(x):\n    return {} * x\n"
)
CALLER = """
from pebblegame.jit import kernel
from sample.callee import OFFSET, scale
@kernel
def total(x):
    return scale(x) + OFFSET
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a kernel afresh, as a new process would, after writing the file that it uses."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.core.config, "CACHE_DIR", "")
    monkeypatch.setattr(kernel_cache, "PACKAGES", {"sample"})
    (package := tmp_path / "sample").mkdir()
    (package / "caller.py").write_text(CALLER)

    def fresh(offset=1, factor=2):
        (package / "callee.py").write_text(CALLEE.format(offset, factor))
        for name in "sample", "sample.caller", "sample.callee":
            sys.modules.pop(name, None)
        return importlib.import_module("sample.caller").total

    return fresh


def test_a_kernel_is_reused_until_what_it_uses_from_another_file_changes(load):
    assert load()(10) == 21
    again = load()
    assert (again(10), len(again.stats.cache_hits)) == (21, 1)
    assert load(factor=30)(10) == 301
    assert load(offset=500, factor=30)(10) == 800


def test_two_writers_of_different_signatures_keep_them_apart(load, monkeypatch):
    # Each writer finds no index, as when both look before either has written.
    with monkeypatch.context() as race:
        race.setattr(numba.core.caching.IndexDataCacheFile, "_load_index", lambda self: {})
        load()(10), load()(0.25)
    later = load()
    assert (later(10), later(0.25), len(later.stats.cache_hits)) == (21, 1.5, 2)


def test_a_file_that_was_cut_short_is_replaced(load, tmp_path):
    load()(10)
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:5])
    assert load()(10) == 21
    later = load()
    assert (later(10), len(later.stats.cache_hits)) == (21, 1)


def test_a_full_disk_costs_only_the_compilation(load, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, "_open_for_write", full)
    assert load()(10) == 21
