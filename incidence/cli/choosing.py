"""Taking one system from a file that may hold several."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from incidence.errors import InputError

if TYPE_CHECKING:
    from incidence.model import System


def one_system(file: str, systems: Iterable["System"], index: int | None) -> "System":
    """The file's system of this index, or with no index its only one."""
    from incidence.formats.reading import source_name

    name, found = source_name(file), list(islice(systems, index, 2 if index is None else index + 1))
    if not found:
        raise InputError(f"{name} has no system" + f" of index {index}" * bool(index))
    if len(found) > 1:
        raise InputError(f"{name} holds several systems: choose one with --index, counted from 0")
    return found[0]
