"""The size and the words of an SVG picture, which is never drawn here."""

import re
from html import unescape

from archiver.extract import charset, sniffing, tokenizer

_START_BYTES = 100_000
_ROOT = re.compile(rb"<(?:[\w-]++:)?svg(\s[^<>]*+)?>")
_TEXT = re.compile(r"<(?:title|desc|text|tspan|dc:title|dc:description)(?:\s[^<>]*+)?>([^<]++)")
_NUMBER = r"\d{1,6}(?:\.\d*+)?"
_LENGTH = re.compile(rf"\s*+({_NUMBER})(px|pt|pc|mm|cm|in|em|)\s*+")
_VIEW_BOX = re.compile(rf"[^\s,]++[\s,]++[^\s,]++[\s,]++({_NUMBER})[\s,]++({_NUMBER})")
_PIXELS = {"pt": 4 / 3, "pc": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96, "em": 16}
#: What a browser gives a picture that states no size.
_DEFAULT_SIZE = 300, 150


def describe(data: bytes) -> dict[str, str]:
    start = data[:_START_BYTES]
    start = charset.to_utf8(start, charset.real(start, charset.declared(start)))
    root = _ROOT.search(start)
    width, height = _size(tokenizer.attributes(root[1] or b"") if root else {})
    words = unescape(" ".join(_TEXT.findall(start.decode(errors="replace")))).replace("\0", " ")
    found = {"mime": sniffing.SVG, "fingerprint": "", "metadata": " ".join(words.split())[:2000]}
    return found | {"width": str(round(width)), "height": str(round(height))}


def _size(attributes: dict[str, str]) -> tuple[float, float]:
    width, height = (_length(attributes.get(name, "")) for name in ("width", "height"))
    if width and height:
        return width, height
    box = _VIEW_BOX.match(attributes.get("viewbox", "").strip())
    return (float(box[1]), float(box[2])) if box else _DEFAULT_SIZE


def _length(text: str) -> float:
    found = _LENGTH.fullmatch(text)
    return float(found[1]) * _PIXELS.get(found[2], 1) if found else 0
