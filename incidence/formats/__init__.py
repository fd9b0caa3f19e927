"""Reading and writing files."""

from incidence.formats.dispatch import dumps, load, load_all, save
from incidence.formats.native import from_record, to_record

__all__ = ["dumps", "from_record", "load", "load_all", "save", "to_record"]
