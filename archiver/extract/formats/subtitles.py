"""The words of WebVTT, SubRip and SubStation Alpha files, without their times and styles."""

import html
import re
from collections.abc import Iterator
from itertools import groupby

from archiver.extract.formats import detection
from archiver.extract.text import TextFields, normalize_lines

_STYLE = re.compile(r"</?[\w.:][^<>]*+>|\{\\[^{}]*+\}")
_SSA_BREAK = re.compile(r"\\[Nnh]")


def text_fields(text: str, mime: str) -> TextFields:
    lines = text.splitlines()
    spoken = _of_events(lines) if mime == detection.SSA else _of_cues(lines)
    # Captions that scroll repeat each line in the next cue.
    distinct = (line for line, _ in groupby(_STYLE.sub("", line).strip() for line in spoken))
    return TextFields(body=normalize_lines(html.unescape("\n".join(distinct))))


def _of_cues(lines: list[str]) -> Iterator[str]:
    is_in_cue = False
    for line in lines:
        if "-->" in line or not line:
            is_in_cue = bool(line)
        elif is_in_cue and line.strip():
            yield line


def _of_events(lines: list[str]) -> Iterator[str]:
    events = (line.split(",", 9)[-1] for line in lines if line.startswith("Dialogue:"))
    return (_SSA_BREAK.sub(" ", text) for text in events)
