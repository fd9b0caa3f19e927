"""Users' text in LaTeX."""

import unicodedata

ESCAPES = {sign: "\\" + sign for sign in "#$%&"} | {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "_": r"\texttt{\char95}",
    "^": r"\texttt{\char94}",
    "~": r"\texttt{\char126}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "-{}",
    "'": "'{}",
    "−": "$-$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "…": r"\dots{}",
}
# What pdfLaTeX can set in its default font encoding, beyond ASCII.
LETTERS, ACCENTS = (
    "ßæÆœŒøØłŁı–—‘’“”",
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
)
GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def escaped(text: str) -> str:
    r"""LaTeX that prints exactly this text.

    >>> print(escaped("50% of α & é"))
    50\% of $\alpha$ \& é
    """
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(sign: str) -> str:
    if sign in ESCAPES:
        return ESCAPES[sign]
    if sign in GREEK:
        name = unicodedata.name(sign).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.title() if sign.isupper() else name}$"
    base, *marks = list(unicodedata.normalize("NFD", sign))
    accented = sign < "\u0180" and base.isascii() and all(mark in ACCENTS for mark in marks)
    if sign.isprintable() and (accented or sign in LETTERS):
        return sign
    code = f"[U+{ord(sign):04X}]"
    # pdfLaTeX shows the code of a character that it cannot set; XeLaTeX and LuaLaTeX set it.
    return rf"\ifdefined\Umathcode {sign}\else{code}\fi{{}}" if sign.isprintable() else code
