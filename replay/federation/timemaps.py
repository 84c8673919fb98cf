"""Reading other archives' Memento TimeMaps (RFC 7089), which are in link format (RFC 6690)."""

import re
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from itertools import islice
from urllib.parse import quote

from archiver.access.other_archives import RemoteCapture
from archiver.model.dates import to_timestamp
from replay.common.urls import header_safe
from replay.federation.answers import AnswerProblem, ArchiveAnswer, RawAnswer, web_link

MAX_TIMEMAP_BYTES = 4_000_000
MAX_LINKS = 20_000

_PARAMETER = re.compile(r'\s*+;\s*+([\w*-]++)(?:\s*+=\s*+(?:"([^"]{0,2000}+)"|([^\s;,"<]*+)))?+')
_LINK = re.compile(rf"<([^<>]*+)>((?:{_PARAMETER.pattern}){{0,20}}+)")


def timemap_address(template: str, url: str) -> str:
    in_query = "?" in template.partition("{url}")[0]
    return template.replace("{url}", quote(url, safe="") if in_query else header_safe(url))


def read_timemap(archive: str, url: str, raw: RawAnswer) -> ArchiveAnswer[RemoteCapture]:
    """The mementos of `url`, oldest first."""
    if raw.status == HTTPStatus.NOT_FOUND:
        return ArchiveAnswer(archive, [])
    if raw.problem not in (None, AnswerProblem.TOO_LONG):
        return ArchiveAnswer(archive, [], raw.problem)
    text = raw.body.decode("utf-8-sig", errors="replace").strip()
    links = _LINK.finditer(text)
    mementos: dict[str, RemoteCapture] = {}
    relations: set[str] = set()
    has_more = raw.problem is not None
    for link in islice(links, MAX_LINKS):
        values = {name.lower(): a or b for name, a, b in _PARAMETER.findall(link[2])}
        names = values.get("rel", "").lower().split()
        relations.update(names)
        if "memento" in names:
            target, timestamp = web_link(link[1], raw.address), _timestamp(values.get("datetime"))
            if target and timestamp:
                mementos[target] = RemoteCapture(url=url, timestamp=timestamp, link=target)
        elif "timemap" in names and ("from" in values or "next" in names):
            # Another page of a TimeMap that is in pages.
            has_more = True
    is_empty = not text or ("original" in relations and "memento" not in relations)
    if not (mementos or is_empty):
        return ArchiveAnswer(archive, [], raw.problem or AnswerProblem.INVALID)
    problem = AnswerProblem.PARTIAL if has_more or next(links, None) else None
    return ArchiveAnswer(archive, sorted(mementos.values(), key=lambda m: m.timestamp), problem)


def _timestamp(http_date: str | None) -> str | None:
    try:
        moment = parsedate_to_datetime(http_date or "")
        return to_timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        return None
