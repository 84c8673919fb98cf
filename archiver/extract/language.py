"""The language of a text, as an ISO 639 code."""

import re
from functools import cache
from typing import Any, Literal

import pycld2

#: `both` uses CLD2, and then langdetect, some seventy times slower, where CLD2 is unsure.
Detector = Literal["both", "cld2", "langdetect"]

#: A text with fewer letters than this is too short for detection.
MIN_LETTERS = 40
_SAMPLE_PIECES, _PIECE_LENGTH = 8, 300
_LONG_TEXT, _LEADING_SHARE = 400, 30
_LANGDETECT_CERTAINTY = 0.9
_ENOUGH_LETTERS = re.compile(rf"(?:[\W\d_]*+[^\W\d_]){{{MIN_LETTERS}}}")
_TAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])", re.I | re.A)
#: Maps old codes to the codes of CLDR, from which a new archive takes its languages.
_RENAMED = {"iw": "he", "jw": "jv", "in": "id", "mo": "ro", "nb": "no", "tl": "fil"}
_NO_LANGUAGE = {"un", "und", "xx", "zxx", "mul", "zzp"}


def of_text(text: str, declared: str | None = None, detector: Detector = "both") -> str | None:
    """The language of the text. What was declared counts only if the text is too short."""
    if _ENOUGH_LETTERS.match(text):
        return detect(text, detector)
    return code(declared)


def code(tag: str | None) -> str | None:
    """`pt` for `pt-BR`, `PT_pt` or `pt, en`."""
    found = _TAG.match(tag or "")
    primary = found[1].lower() if found else "und"
    return None if primary in _NO_LANGUAGE else _RENAMED.get(primary, primary)


def detect(text: str, detector: Detector = "both") -> str | None:
    sample = _sample(text)
    found = None if detector == "langdetect" else _by_cld2(sample)
    return found if found or detector == "cld2" else _by_langdetect(sample)


def _sample(text: str) -> str:
    """Excerpts from across a long text, since its start is often a menu or a notice."""
    step = len(text) // _SAMPLE_PIECES
    if step <= _PIECE_LENGTH:
        return text
    return " ".join(text[i * step : i * step + _PIECE_LENGTH] for i in range(_SAMPLE_PIECES))


def _by_cld2(text: str) -> str | None:
    try:
        reliable, _, languages = pycld2.detect(text, isPlainText=True)
    except (pycld2.error, ValueError):
        # It refuses control characters and noncharacters.
        printable = "".join(char if char.isprintable() else " " for char in text)
        reliable, _, languages = pycld2.detect(printable, isPlainText=True)
    # CLD2 lists a language before English even where English has the greater share.
    _, tag, share, _ = max(languages, key=lambda language: language[2])
    # A long text is unreliable when it mixes languages, and langdetect does no better then.
    return code(tag) if reliable or (len(text) > _LONG_TEXT and share >= _LEADING_SHARE) else None


def _by_langdetect(text: str) -> str | None:
    from langdetect import LangDetectException

    detector = _langdetect().create()
    detector.append(text)
    try:
        guesses = detector.get_probabilities()
    except LangDetectException:
        return None
    return code(guesses[0].lang) if guesses and guesses[0].prob >= _LANGDETECT_CERTAINTY else None


@cache
def _langdetect() -> Any:
    from langdetect import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    # It samples at random, and a page's scope must be the same each time.
    factory.set_seed(0)
    return factory
