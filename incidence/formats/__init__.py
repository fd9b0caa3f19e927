"""Reading and writing files."""

from incidence.formats.dispatch import dumps, load, load_all, save
from incidence.formats.native import from_record, to_record
from incidence.formats.reading import InputWarning

__all__ = ["InputWarning", "dumps", "from_record", "load", "load_all", "save", "to_record"]
