"""Splitting text and CSV into rows of fields, as people and spreadsheets save them."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from operator import itemgetter

import numpy as np

from incidence.errors import InputError
from incidence.formats.headers import is_number
from incidence.formats.reading import excerpt

SEPARATORS = ";\t,|"
# No text that is read holds a zero byte.
GAP = "\0"
SAMPLED_ROWS, SAMPLED_CHARACTERS = 200, 20_000
BLOCK = 32_768

_TRAILING = SEPARATORS + " "
_QUOTED = r'"(?:[^"]|"")*+"'
# networkx writes attributes as a Python dict and some labels as tuples, with no quotes around them.
_DICT = r"""\{(?:'[^']*+'|"[^"]*+"|[^#'"])*\}"""
_TUPLE = r"\([^()#]*+\)"
_NOT_SEPARATING = re.compile(rf"(?<![^\s;,|])(?:{_QUOTED}|{_TUPLE}|\{{.*)|#.*")
_SHEET_ERROR = re.compile(r"#(?:N/A\b|NAME\?|(?:REF|DIV/0|VALUE|NUM|NULL)!|#{2,}[;,\t][-+]?\d)")
_BREAK = re.compile(r"\s*+([;,|])\s*+|\s++")
_DECLARED = re.compile(r"sep=(.)\n")
_SPECIAL = SEPARATORS + ' "#(\v\f\r\x1c\x1d\x1e\x1f'
_COMMENTED = re.compile(r"^[^#\n]*+#.*", re.MULTILINE)
_WORD = re.compile(r"\w+")
_NEEDLESS_QUOTES = re.compile(r'"(?<![^\s;,|]")([\w.+-]++)"(?![^\s;,|])')


def split_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    r"""Each row's line number and fields. Lines end in "\n", as `open_text` gives them.

    The separator is the one that most rows use: a semicolon, tab, comma, bar or white space.
    `#` starts a comment. Fields are stripped and unquoted. Empty fields at the end of a row are
    dropped, others are kept, and rows with no field are skipped.

    >>> list(split_rows('# note\n; a ;"b;c";\n\n1;2 # two'))
    [(2, ['', 'a', 'b;c']), (4, ['1', '2'])]
    """
    return ((number, row.split(GAP)) for number, row in tidy_rows(text, find_separator(text)))


def tidy_rows(text: str, separator: str | None, before: int = 0) -> Iterator[tuple[int, str]]:
    """The rows of `split_rows`, each as one string with `GAP` between its fields."""
    lines = chain.from_iterable(block.split("\n") for block in tidy_blocks(text, separator, before))
    return filter(itemgetter(1), enumerate(lines, before + 1))


def tidy_blocks(text: str, separator: str | None, before: int = 0) -> Iterator[str]:
    """The text in blocks of whole lines, with nothing on a line but fields and `GAP` between."""
    text = text.removeprefix(f"sep={separator}") if _DECLARED.match(text) else text
    n_lines, counted_to, start = before, 0, 0
    for block in _blocks(text):
        if (tidy := _tidy_at_once(block, separator)) is None:
            n_lines, counted_to = n_lines + text.count("\n", counted_to, start), start
            tidy = _tidy_by_line(block, separator, n_lines)
        yield tidy
        start += len(block) + 1


def _blocks(text: str) -> Iterator[str]:
    """Pieces of whole lines, without the line ends between them."""
    start = 0
    while (stop := text.find("\n", start + BLOCK)) >= 0:
        yield text[start:stop]
        start = stop + 1
    yield text[start:]


def find_separator(text: str) -> str | None:
    """The separator that most of the first rows use; None stands for white space."""
    if declared := _DECLARED.match(text):
        return declared[1]
    lines = chain.from_iterable(block.split("\n") for block in _blocks(text))
    votes: list[str] = []
    # Most rows differ only in their words.
    separators_in = cache(_separators_in)
    n_rows = n_characters = 0
    for line in filter(_BREAK.search, lines):
        if used := separators_in(_WORD.sub("x", line[:4096])):
            votes.extend(used)
            n_rows, n_characters = n_rows + 1, n_characters + len(line)
        if n_rows == SAMPLED_ROWS or (n_rows > 10 and n_characters > SAMPLED_CHARACTERS):
            break
    best = max(SEPARATORS + " ", key=votes.count)
    # Among bare numbers, a space between two is a separator as good as a tab.
    has_both = best == "\t" and " " in text
    if has_both and re.fullmatch(r"[\d\s]*+", text) and re.search(r"\d ++\d", text):
        return None
    return best if best in votes and best != " " else None


def refuse_cut_labels(text: str) -> None:
    """A comment that starts in a label, as in `C#` or `Atom #1`, would take the row's rest."""
    if "#" not in text:
        return
    end, separator = text.find("\n", text.rfind("#") + 1) + 1 or len(text), find_separator(text)
    for line in _COMMENTED.finditer(text, 0, end):
        for mark in _NOT_SEPARATING.finditer(line[0]):
            before, comment = line[0][: mark.start()], mark[0]
            if comment[0] == "#" and _cuts_label(before, comment, separator):
                number = text.count("\n", 0, line.start()) + 1
                raise InputError(
                    f"line {number}: a comment would start at {excerpt(comment, 20)}; put spaces "
                    "around # for a comment, or double quotes around a label that holds it"
                )


def _cuts_label(before: str, comment: str, separator: str | None) -> bool:
    word = re.split(r'[\s;,|")}]', before)[-1]
    if word and not is_number(word):
        return True
    if separator is None or not comment[1:2].isalnum() or _SHEET_ERROR.match(comment):
        return False
    # A row may be commented out, but then its other fields hold no # of their own.
    is_field = bool(before.strip()) and (comment[1].isdigit() or before.endswith(separator))
    return is_field or "#" in comment.partition(separator)[2].replace("# ", "")


def _separators_in(line: str) -> set[str]:
    bare = _NOT_SEPARATING.sub(lambda match: "" if match[0][0] in "#{" else "x", line)
    bare = bare.rstrip(_TRAILING).lstrip(" ")
    found = {match[1] or ("\t" if "\t" in match[0] else " ") for match in _BREAK.finditer(bare)}
    return found - {" "} or found


def _tidy_at_once(block: str, separator: str | None) -> str | None:
    """The tidy form of lines that hold nothing but bare fields and single separators."""
    if '"' in block:
        block = "".join(_NEEDLESS_QUOTES.split(block))
    gap = separator or " "
    if not (block + gap).isascii() or any(map(block.__contains__, _SPECIAL.replace(gap, ""))):
        return None
    # networkx ends each line in {}.
    if "{" in block and block.count("{") > block.count("{}"):
        return None
    codes = np.frombuffer(f"\n{block}\n".encode(), np.uint8)
    is_gap, is_end = codes == ord(gap), codes == ord("\n")
    tidy = (codes * ~is_gap)[1:-1]
    if separator is None:
        is_gap = is_end = is_gap | is_end
    return None if np.count_nonzero(is_gap[:-1] & is_end[1:]) else str(tidy.data, "ascii")


def _tidy_by_line(block: str, separator: str | None, before: int) -> str:
    """The tidy form of any lines, of which the first has the number `before` + 1."""
    lines = block.split("\n")
    if any(mark in block for mark in '"#({'):
        field = _field_pattern(separator)
        numbered = enumerate(lines, before + 1)
        rows = (_split_marked(line, separator, field, number) for number, line in numbered)
    else:
        rows = (_split_plain(line.rstrip(_TRAILING), separator) for line in lines)
    return "\n".join([GAP.join(fields).rstrip(GAP) for fields in rows])


def _split_plain(line: str, separator: str | None) -> list[str]:
    return line.split() if separator is None else [*map(str.strip, line.split(separator))]


@cache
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
