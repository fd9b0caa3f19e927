"""What a label in a text list spells, and which labels are more likely slips than names."""

import re
from decimal import Decimal
from unicodedata import category, is_normalized, normalize

from incidence.formats.headers import is_number
from incidence.formats.reading import excerpt

MOST_LABEL_DIGITS = 100
BREAKS = re.compile(r"[\s,;|]+")
SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
SUMMARIES |= {"subtotal", "column total", "summe", "gesamt", "gesamtergebnis", "mittelwert"}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_EDGE_COLUMN = re.compile(r'\W*(?:hyper)?edges?"?\s*\n', re.IGNORECASE)
_SIGNS = {"-", "--", "->", "<->", "=>", "→", "–", "..", "...", "…", "•", "\\"}
_QUOTES = "'‘’“”„"
_MISSING = {"na", "n/a", "nan", "inf", "none", "null"}
_MEANINGFUL = _MISSING | SUMMARIES
# Passes quickly over labels, one to a line, that no rule doubts.
_NOT_PLAIN = re.compile(r"\n(?!\w[\w.@/+-]*+\n)(.+)", re.ASCII)


def whole_number(label: str) -> int | None:
    """The integer that a label spells, also as numpy and pandas write it: 2.0 or 2.000e+00."""
    if len(label) > MOST_LABEL_DIGITS or not is_number(label):
        return None
    value = Decimal(label)
    return int(value) if value == value.to_integral_value() else None


def is_ordinary(label: str) -> bool:
    """Whether a label needs no quotes and raises no doubt."""
    is_word = label.isalnum() or label.isidentifier()
    return is_word and label.lower() not in _MEANINGFUL and is_normalized("NFKC", label)


def _as_seen(label: str) -> str:
    """Without quotation marks around it, invisible characters or variants of letters."""
    label = label[1:-1] if label[0] in _QUOTES else label
    return "".join(sign for sign in normalize("NFKC", label) if category(sign) != "Cf")


def misread_label(labels: tuple[str, ...], text: str) -> tuple[str, str] | None:
    """A label that is more likely a slip than a name, and why. Quotes in `text` make it a name."""
    odd = [x for x in _NOT_PLAIN.findall("\n".join(["", *labels, ""])) if not is_ordinary(x)]
    numeric = all(is_number(label) or label.lower() in _MISSING for label in labels)
    odd += [label for label in labels if label.lower() in _MISSING] if numeric else []
    if not odd:
        return None
    known = set(labels)
    quoted = set(re.findall(r'"((?:[^"\n]|"")*+)"', text))
    alone = set(re.findall(r"^[ \t]*+(\([^()\n]*+\))[\s,;]*?$", text, re.MULTILINE))
    if _EDGE_COLUMN.match(text) and all(label[0] in "([{" for label in labels):
        return labels[0], "is a whole hyperedge; give each vertex a column of its own"
    if "\n" not in text.strip():
        alone |= {label for label in odd if label[0] == "("}
    for label in odd:
        if label.replace('"', '""') in quoted:
            continue
        parts = BREAKS.split(label)
        if label in _SIGNS or (label.lower() in _MISSING and numeric):
            cause = "is no vertex; remove it"
        elif label.startswith(("%", "//")):
            cause = "may start a comment; start those with #"
        elif sum(map(label.count, "([{")) != sum(map(label.count, ")]}")):
            cause = "has an unmatched bracket; write hyperedges without brackets"
        elif label[-1] == ":":
            cause = "ends in a colon; write a hyperedge on each line, not a vertex's neighbours"
        elif _CONTROL.search(label):
            cause = "holds a control character; remove it"
        elif label[0] in "[{" or label in alone:
            cause = "is in brackets; write hyperedges without them"
        elif label.lower().startswith("weight="):
            cause = "is no weight; write {'weight': 2}"
        elif label[0] in _QUOTES and label[-1] not in _QUOTES:
            cause = "opens a quotation, and only straight double quotes join words; retype it"
        elif (usual := _as_seen(label)) != label and (usual in known or is_number(usual)):
            cause = f"looks like {excerpt(usual)} but has other characters; retype it"
        elif len(parts) > 1 and all(not p or is_number(p) or p in known for p in parts):
            cause = "has another separator than most rows; use one separator throughout"
        else:
            continue
        return label, f"{cause}, or put it in double quotes if it is a label"
    return None
