"""Numba's cache on disk, made safe against upgrades, two writers and a full disk.

Numba's own keeps a kernel after a change to what it uses from another file. It also numbers a
kernel's compilations in one shared index, so two processes can take the same number and later
run each other's machine code. Here a file's name is a digest of all that its code depends on.
"""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

PACKAGES = {"pebblegame", "drplan", "incidence"}

# The files of kernels as they were imported: one may change on disk while a notebook runs.
_digests: dict[str, str] = {}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _file_digest(path: str) -> str:
    return _digests.get(path) or hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _globals_of(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The global values that a function may read, also as attributes of a module."""
    names, scope = set(_names(function.__code__)), function.__globals__
    modules = [vars(scope[name]) for name in names if isinstance(scope.get(name), ModuleType)]
    for namespace in scope, *(module for module in modules if _is_ours(module["__name__"])):
        yield from ((name, namespace[name]) for name in names & namespace.keys())


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in PACKAGES


def _ingredients(kernel: FunctionType) -> list[str]:
    """The source files and the constants that are compiled into a kernel."""
    found, seen = {_file_digest(inspect.getfile(kernel))}, {id(kernel)}
    waiting = list(_globals_of(kernel))
    while waiting:
        name, value = waiting.pop()
        value = getattr(value, "__wrapped__", value) if callable(value) else value
        if isinstance(value, int | float | complex | str | tuple | np.generic | np.ndarray):
            found.add(f"{name}={value.tolist() if isinstance(value, np.ndarray) else value!r}")
        elif isinstance(value, FunctionType | type) and _is_ours(value.__module__):
            found.add(_file_digest(inspect.getfile(value)))
            if isinstance(value, FunctionType) and id(value) not in seen:
                seen.add(id(value))
                waiting.extend(_globals_of(value))
    return sorted(found)


class _KernelFile(IndexDataCacheFile):  # type: ignore[misc]
    """One compilation, in one file that is replaced whole. It needs no index."""

    def load(self, key: Any) -> Any:
        # Another user's file, or one that a crash cut short, is compiled again.
        with suppress(OSError, EOFError, UnpicklingError):
            return self._load_data(self._data_name(1))

    def save(self, key: Any, compiled: Any) -> None:
        self._save_data(self._data_name(1), compiled)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Keeps each compilation of a kernel in a file of its own."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function)
        self._options = options
        _digests[inspect.getfile(function)] = repr(self._impl.locator.get_source_stamp())

    def _choose_file(self, signature: Any, codegen: Any) -> None:
        compiler = sys.version, numba.__version__, self._options
        key = self._index_key(signature, codegen), _ingredients(self._py_func), compiler
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        name = f"{self._py_func.__name__}-{digest}"
        self._cache_file = _KernelFile(self.cache_path, name, digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._choose_file(signature, context.codegen())
        return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._choose_file(signature, compiled.codegen)
        with suppress(OSError):  # A full disk costs only the next run's time.
            super().save_overload(signature, compiled)
