"""The segments of a DASH manifest (ISO/IEC 23009-1) that one whole rendition needs."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from pydantic import TypeAdapter

from archiver.extract.links import MAX_LIVE_SEGMENTS, MAX_SEGMENTS, Link, LinkKind
from archiver.urls import normalize

_IDENTIFIER = re.compile(r"\$(\w*)(?:%0(\d{1,2})d)?\$")
_MAX_LINKS = 5 * MAX_SEGMENTS
_MAX_BYTES, _MAX_PERIODS, _MAX_TRACKS, _MAX_TEMPLATE = 5_000_000, 500, 100, 2000
_DURATION = TypeAdapter(timedelta)


class _Period(NamedTuple):
    """A period of a manifest, and the seconds of it that exist."""

    element: Element
    seconds: float
    is_live: bool


def links(manifest: bytes, url: str, now: float | None = None) -> list[Link]:
    """`now` is when the manifest was fetched, which decides where a live stream ends."""
    try:
        root = fromstring(manifest[:_MAX_BYTES].lstrip())
        del root[_MAX_PERIODS:]
        periods = list(_periods(root, time.time() if now is None else now))
    except (ParseError, ValueError, LookupError, OverflowError):
        return []
    urls: list[str | None] = []
    for period in periods:
        del period.element[_MAX_TRACKS:]
        for group in period.element.iterfind("{*}AdaptationSet"):
            # One track that is wrongly described must not lose the others.
            with suppress(ValueError, ArithmeticError):
                urls += islice(_of_group(root, period, group, url), _MAX_LINKS - len(urls))
    return [Link(each, LinkKind.SEGMENT) for each in urls if each and each != url]


def _periods(root: Element, now: float) -> Iterator[_Period]:
    is_live = root.get("type") == "dynamic"
    end = _seconds(root.get("mediaPresentationDuration")) or 0
    if is_live:
        began = datetime.fromisoformat(root.get("availabilityStartTime", "1970-01-01"))
        end = now - began.replace(tzinfo=began.tzinfo or UTC).timestamp()
    start = 0.0
    for period, following in pairwise([*root.iterfind("{*}Period"), None]):
        if period is None:
            continue
        start = _seconds(period.get("start")) or start
        until = None if following is None else _seconds(following.get("start"))
        seconds = _seconds(period.get("duration")) or (until or end) - start
        yield _Period(period, min(seconds, end - start) if is_live else seconds, is_live)
        start += seconds


def _of_group(root: Element, period: _Period, group: Element, url: str) -> Iterator[str | None]:
    """The representation with the highest bandwidth, which is the one that pywb replays."""
    choices = group.findall("{*}Representation")
    best = max(choices, key=lambda each: int(each.get("bandwidth", 0)))
    levels = (period.element, group, best)
    base = url
    for element in (root, *levels):
        base = normalize((element.findtext("{*}BaseURL") or "").strip(), base) or base
    templates, lists, singles = (
        [found for level in levels if (found := level.find("{*}" + name)) is not None]
        for name in ("SegmentTemplate", "SegmentList", "SegmentBase")
    )
    paths = [
        each.get("sourceURL", "")
        for element in (*templates, *lists, *singles)
        for each in element
        if each.tag.endswith(("Initialization", "RepresentationIndex"))
    ]
    if templates:
        paths += _of_template(templates, best, period)
    elif lists:
        listed = [each.get("media", "") for each in lists[-1].iterfind("{*}SegmentURL")]
        paths += listed[-MAX_LIVE_SEGMENTS:] if period.is_live else listed[:MAX_SEGMENTS]
    else:
        paths.append("")
    yield from (normalize(path, base) for path in paths)


def _of_template(templates: Sequence[Element], chosen: Element, period: _Period) -> Iterator[str]:
    """`templates` are those of the period, the adaptation set and the representation."""
    values = {name: value for each in templates for name, value in each.items()}
    fixed = {
        "": "$",
        "RepresentationID": chosen.get("id", ""),
        "Bandwidth": chosen.get("bandwidth", ""),
    }
    if initialization := values.get("initialization"):
        yield _filled(initialization, fixed)
    if not (media := values.get("media")):
        return
    first = int(values.get("startNumber", 1))
    for index, start in _segments(_runs(templates, values, period), period.is_live):
        if first + index > int(values.get("endNumber", first + index)):
            return
        yield _filled(media, fixed | {"Number": str(first + index), "Time": str(start)})


def _runs(
    templates: Sequence[Element], values: dict[str, str], period: _Period
) -> list[tuple[int, int, int]]:
    """Each run of equal segments: its start, the duration of each, and their number."""
    offset = int(values.get("presentationTimeOffset", 0))
    end = offset + period.seconds * int(values.get("timescale", 1))
    timelines = (each.findall("{*}SegmentTimeline/{*}S") for each in reversed(templates))
    # The last segment of a live stream does not exist until it is complete.
    rounded = math.floor if period.is_live else math.ceil
    if not (entries := next(filter(None, timelines), None)):
        duration = int(values.get("duration", 0))
        count = rounded(round((end - offset) / duration, 6)) if duration else 1
        return [(offset, duration, max(count, 0))]
    runs, start = [], 0
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        start, duration = int(entry.get("t", start)), int(entry.get("d", 0))
        if (count := int(entry.get("r", 0)) + 1) <= 0:
            until = end if following is None else int(following.get("t", start))
            count = max(rounded((until - start) / duration), 0)
        runs.append((start, duration, count))
        start += duration * count
    return runs


def _segments(runs: list[tuple[int, int, int]], is_live: bool) -> Iterator[tuple[int, int]]:
    """The index and the start of each segment to keep."""
    total = sum(count for _, _, count in runs)
    first, end = (total - MAX_LIVE_SEGMENTS, total) if is_live else (0, MAX_SEGMENTS)
    index = 0
    for start, duration, count in runs:
        for number in range(max(first - index, 0), min(count, end - index)):
            yield index + number, start + number * duration
        index += count


def _filled(template: str, values: dict[str, str]) -> str:
    def value(identifier: re.Match[str]) -> str:
        return values.get(identifier[1], identifier[0])[:200].zfill(int(identifier[2] or 0))

    return _IDENTIFIER.sub(value, template[:_MAX_TEMPLATE], count=8)


def _seconds(duration: str | None) -> float | None:
    return _DURATION.validate_python(duration).total_seconds() if duration else None
