"""The text of PostScript, from the strings on its pages. The program is never run.

Typesetters cut words into pieces at each kern, so the moves between the pieces decide where the
spaces go. Those of dvips, groff and pdftops are known. Any other program's strings are kept apart.
"""

import re
import unicodedata
from collections.abc import Iterator

from archiver.extract.text import TextFields

_TOKEN = re.compile(
    r"%[^\r\n]*+|<~[^~]*+|<[\s0-9a-fA-F]*+>"
    r"|\((?P<string>(?:[^()\\]++|\\.|\((?:[^()\\]++|\\.)*+\))*+)\)?"
    r"|(?P<number>[-+]?(?:\d{1,9}+\.?\d*+|\.\d++))(?![^\s()<>\[\]{}/%])"
    r"|(?P<name>/?[^\s()<>\[\]{}/%]++)",
    re.S,
)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|\r\n?|\n|(.))", re.S)
_NOT_PAGES = re.compile(
    r"^%%Begin(Resource|Font|ProcSet|Data|Binary|Preview)\b.*?(?:^%%End\1|\Z)", re.S | re.M
)
_TITLE = re.compile(r"^%%Title:[ \t]*+\(?([^\r\n]*?)\)?[\r\n]", re.M)
_FILE_NAME = re.compile(r"\S*\.\w{1,4}|stdin|untitled\S*", re.I)
_RESOLUTION = re.compile(r"TeXDict begin \d+ \d+ \d+ (\d{2,4}) ")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d])- *+\n\s*+(?=[a-zà-ÿ])")
_UNPRINTABLE = re.compile(r"[\0-\x09\x0b-\x1f\x7f-\x9f]")
_LEGIBLE = re.compile(r"[\w\s.,;:'()-]")

#: TeX's OT1 and T1 encodings. An accent is drawn before its letter, and a cedilla mostly is.
_TEX = str.maketrans(
    dict(zip("\x0b\x0c\x0d\x0e\x0f", ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
    | dict(zip("\x1b\x1c\x1d\x1e\x1f", ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
    | dict(zip("\x12\x13\x14^~\x7f\x18", "\u0300\u0301\u030c\u0302\u0303\u0308\u0327", strict=True))
    | {"\x10": "i", "\x19": "ß", "\\": '"', "{": "–", "|": "—"}
)
_TEX_ACCENT = re.compile(r"([\u0300-\u0327]) ?([A-Za-z])")
_GROFF = str.maketrans({"\x8b": "ff", "\x8c": "fi", "\x8d": "fl", "\x8e": "ffi", "\x8f": "ffl"})
#: As in Adobe's standard encoding and in pdfTeX's.
_PDF_LIGATURES = str.maketrans({"\x02": "fi", "\x03": "fl", "\xae": "fi", "\xaf": "fl"})
#: The narrowest move, in points, that is a space and not a kern.
_SPACE = 1.4

#: A string, the numbers before and after it, and the operator that shows it.
Shown = tuple[str, list[float], list[float], str]


def text_fields(data: bytes) -> TextFields | None:
    """None if it shows no legible text, as when its fonts have encodings of their own."""
    source = data.decode("latin-1")
    header = source[:4096]
    start = next((at for mark in ("%%Page:", "%%EndProlog") if (at := source.find(mark)) >= 0), 0)
    shown = _shown(_NOT_PAGES.sub("", source[start:]))
    if resolution := _RESOLUTION.search(source):
        text = "".join(_of_dvips(shown, _SPACE * int(resolution[1]) / 72)).translate(_TEX)
        text = _TEX_ACCENT.sub(r"\2\1", text)
    elif "%%Creator: groff" in header:
        text = "".join(_of_groff(shown)).translate(_GROFF)
    elif "pdftops" in header or "xpdf" in header:
        text = "".join(_of_pdftops(shown)).translate(_PDF_LIGATURES)
    else:
        text = "\n".join(string for string, *_ in shown if string)
    text = unicodedata.normalize("NFC", _BROKEN_WORD.sub("", text))
    if not text.strip() or len(_LEGIBLE.findall(text)) < 0.7 * len(text):
        return None
    title = _unescape(found[1]) if (found := _TITLE.search(header)) else ""
    return TextFields("" if _FILE_NAME.fullmatch(title) else title, _UNPRINTABLE.sub(" ", text))


def _shown(pages: str) -> Iterator[Shown]:
    """Each operator with its operands. Its string is empty if it has none."""
    string, before, after = "", list[float](), list[float]()
    for token in _TOKEN.finditer(pages):
        if token.lastgroup == "number":
            after.append(float(token[0]))
        elif token.lastgroup == "string":
            string, before, after = string + _unescape(token["string"]), after, []
        elif token.lastgroup == "name":
            yield string, before, after, token[0]
            string, before, after = "", [], []


def _unescape(string: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1]:
            return chr(int(escape[1], 8) & 255)
        return {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}.get(
            escape[2], escape[2] or ""
        )

    return _ESCAPE.sub(character, string)


def _of_dvips(shown: Iterator[Shown], space: float) -> Iterator[str]:
    """Its operators show a string and then move: `c` to `k` by about as much as the last `b`."""
    step = 0.0
    for string, _, numbers, operator in shown:
        if len(operator) != 1:
            continue
        yield string
        if operator == "b" and numbers:
            step = numbers[-1]
        elif "c" <= operator <= "k":
            step += ord(operator) - ord("g")
        move = step if "b" <= operator <= "k" else sum(numbers[-1:]) if operator == "w" else 0
        if operator in "ay":
            yield "\n"
        elif move >= space:
            yield " "


def _of_groff(shown: Iterator[Shown]) -> Iterator[str]:
    """Its operators move and then show, in fours: across, down, both, and to a new place."""
    line = None
    for string, before, after, operator in shown:
        if len(operator) != 1 or not "A" <= operator <= "T":
            continue
        move, spacing = divmod(ord(operator) - ord("A"), 4)
        if move == 4 and after:
            yield " " if after[-1] == line else "\n"
            line = after[-1]
        elif move in (1, 3) and after and after[0] >= _SPACE:
            yield " "
        if spacing % 2 and sum(before[-2:] if spacing == 3 else before[-1:]) <= -_SPACE:
            # A space that is narrowed to nothing stands for a kern.
            string = string.replace(" ", "")
        # A space between two letters is often written as letter spacing.
        is_spaced = spacing >= 2 and before and before[-1] >= _SPACE
        yield " ".join(string) if is_spaced else string


def _of_pdftops(shown: Iterator[Shown]) -> Iterator[str]:
    """`TJm` moves left, by thousandths of the font's size."""
    for string, _, numbers, operator in shown:
        if operator == "Tj":
            yield string
        elif operator == "Td":
            yield "\n"
        elif operator == "TJm" and numbers and numbers[-1] <= -100 * _SPACE:
            yield " "
