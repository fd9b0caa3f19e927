"""Splitting text and CSV into rows of fields, as people and spreadsheets save them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from incidence.errors import InputError
from incidence.formats.reading import PIECE, excerpt

SEPARATORS = ";\t,|"
SAMPLED_ROWS = 200
FIRST_BLOCK = 4096

_TRAILING = SEPARATORS + " "
_QUOTED = r'"(?:[^"]|"")*+"'
# networkx writes attributes as a Python dict and some labels as tuples, with no quotes around them.
_DICT = r"""\{(?:'[^']*+'|"[^"]*+"|[^#'"])*\}"""
_TUPLE = r"\([^()#]*+\)"
_NOT_SEPARATING = re.compile(rf"(?<![^\s;,|])(?:{_QUOTED}|{_TUPLE}|\{{.*)|#.*")
_SHEET_ERROR = re.compile(r"#(?:N/A\b|NAME\?|(?:REF|DIV/0|VALUE|NUM|NULL)!|#{2,}[;,\t][-+]?\d)")
_BREAK = re.compile(r"\s*+([;,|])\s*+|\s++")


def split_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    r"""Each row's line number and fields. Lines end in "\n", as `open_text` gives them.

    The separator is the one that most rows use: a semicolon, tab, comma, bar or white space.
    `#` starts a comment. Fields are stripped and unquoted. Empty fields at the end of a row are
    dropped, others are kept, and rows with no field are skipped.

    >>> list(split_rows('# note\n; a ;"b;c";\n\n1;2 # two'))
    [(2, ['', 'a', 'b;c']), (4, ['1', '2'])]
    """
    separator = find_separator(text)
    number = 0
    for block in _blocks(text):
        yield from _split_block(block, separator, number)
        number += block.count("\n") + 1


def _blocks(text: str) -> Iterator[str]:
    """Pieces of whole lines, without the line ends between them. The first is short."""
    start, size = 0, FIRST_BLOCK
    while (stop := text.find("\n", start + size)) >= 0:
        yield text[start:stop]
        start, size = stop + 1, PIECE
    yield text[start:]


def find_separator(text: str) -> str | None:
    """The separator that most of the first rows use; None stands for white space."""
    if declared := re.match(r"sep=(.)\n", text):
        return declared[1]
    lines = chain.from_iterable(block.split("\n") for block in _blocks(text))
    used = filter(None, map(_separators_in, filter(_BREAK.search, lines)))
    votes = Counter(chain.from_iterable(islice(used, SAMPLED_ROWS)))
    best = max(SEPARATORS + " ", key=votes.__getitem__)
    # Among bare numbers, a space between two is a separator as good as a tab.
    if best == "\t" and re.fullmatch(r"[\d\s]*+", text) and re.search(r"\d ++\d", text):
        return None
    return best if votes[best] and best != " " else None


def _separators_in(line: str) -> set[str]:
    bare = _NOT_SEPARATING.sub(lambda match: "" if match[0][0] in "#{" else "x", line[:4096])
    bare = bare.rstrip(_TRAILING).lstrip(" ")
    found = {match[1] or ("\t" if "\t" in match[0] else " ") for match in _BREAK.finditer(bare)}
    return found - {" "} or found


def _split_block(block: str, separator: str | None, before: int) -> Iterator[tuple[int, list[str]]]:
    """The rows of some whole lines, of which the first has the number `before` + 1."""
    lines = block.split("\n")
    if before == 0 and lines[0] == f"sep={separator}":
        lines[0] = ""
    if any(mark in block for mark in '"#(') or block.count("{") > block.count("{}"):
        field = _field_pattern(separator)
        numbered = enumerate(lines, before + 1)
        rows = (_split_marked(line, separator, field, number) for number, line in numbered)
    elif separator is None:
        rows = (line.rstrip(_TRAILING).split() for line in lines)
    elif any(space in block for space in " \t") or not block.isascii():
        rows = (_split_plain(line.rstrip(_TRAILING), separator) for line in lines)
    else:
        rows = (line.rstrip(_TRAILING).split(separator) for line in lines)
    for number, fields in enumerate(rows, before + 1):
        while fields and not fields[-1]:
            fields.pop()
        if fields:
            yield number, fields


def _split_plain(line: str, separator: str | None) -> list[str]:
    return line.split() if separator is None else [*map(str.strip, line.split(separator))]


def _field_pattern(separator: str | None) -> re.Pattern[str]:
    stop = r"\s" if separator is None else re.escape(separator)
    space = r"\s*+" if separator is None else rf"[^\S{stop}]*+"
    gap = stop if separator is None else space + stop
    end = rf"(?:[;,|\s]*+(?:#.*)?$|{gap})"
    return re.compile(rf'{space}({_QUOTED}|{_DICT}|{_TUPLE}|(?!["{{])[^{stop}#]*+){end}')


def _split_marked(
    line: str, separator: str | None, field: re.Pattern[str], number: int
) -> list[str]:
    if '"' not in line and "#" not in line and "(" not in line:
        head, brace, tail = line.partition("{")
        if not brace:
            return _split_plain(line.rstrip(_TRAILING), separator)
        if head[-1:] == (separator or " ") and tail[-1:] == "}":
            return [*_split_plain(head[:-1], separator), brace + tail]
    if _SHEET_ERROR.search(line):
        for error in filter(None, map(_SHEET_ERROR.match, _NOT_SEPARATING.findall(line))):
            raise InputError(f"line {number}: a cell holds the spreadsheet error {error[0]}")
    fields = []
    start = 0
    while start < len(line):
        if not (match := field.match(line, start)):
            raise InputError(
                f"line {number}: a field does not end at its closing quote or brace, or has none: "
                f"{excerpt(line[start:].strip())}"
            )
        text, start = match[1].strip(), match.end()
        if text[:1] == '"':
            text = text[1:-1].replace('""', '"')
        elif start == len(line):
            text = text.rstrip(_TRAILING)
        fields.append(text)
    return fields
