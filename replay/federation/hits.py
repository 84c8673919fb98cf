"""Searching another archive by Arquivo.pt's `/textsearch` API."""

import html
import json
import re
from dataclasses import dataclass
from urllib.parse import urlencode

from archiver.access.other_archives import RemoteCapture
from archiver.model.dates import parse_range, to_datetime
from archiver.search.query.request import SearchQuery
from replay.federation.answers import AnswerProblem, ArchiveAnswer, RawAnswer, web_link

#: How many hits each archive contributes, ours too.
HITS_PER_ARCHIVE = 30
MAX_RESULTS_BYTES = 1_000_000
_MAX_TITLE, _MAX_SNIPPET = 300, 1500
_EMPHASIS = re.compile(r"</?em>", re.I)
_TAG = re.compile(r"</?[a-z][^<>]*+(?:>|\Z)", re.I)
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True, slots=True, kw_only=True)
class ArchiveHit(RemoteCapture):
    """A search hit, in the form that all archives share. Its text is plain, never markup."""

    title: str
    #: In pieces, each with whether it is highlighted.
    snippet: tuple[tuple[str, bool], ...]
    missing_words: tuple[str, ...] = ()


def search_address(endpoint: str, query: SearchQuery, per_site: int) -> str:
    since, until = parse_range(query.since, query.until)
    parameters = {
        "q": query.text,
        "from": since,
        "to": until,
        "siteSearch": ",".join(query.sites),
        "type": ",".join(query.types),
        "maxItems": HITS_PER_ARCHIVE,
        "dedupField": "url" if query.sites else "site",
        "dedupValue": 1 if query.sites else per_site,
    }
    given = urlencode({name: value for name, value in parameters.items() if value})
    return endpoint + ("&" if "?" in endpoint else "?") + given


def read_hits(archive: str, raw: RawAnswer) -> ArchiveAnswer[ArchiveHit]:
    """The hits, best first. One that lacks its URL, its date or a web link is left out."""
    if raw.problem:
        return ArchiveAnswer(archive, [], raw.problem)
    try:
        items = json.loads(raw.body.decode("utf-8-sig", errors="replace"))["response_items"]
        hits = [hit for item in items[:HITS_PER_ARCHIVE] if (hit := _hit(item, raw.address))]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ArchiveAnswer(archive, [], AnswerProblem.INVALID)
    return ArchiveAnswer(archive, hits, AnswerProblem.INVALID if items and not hits else None)


def _hit(item: object, base: str) -> ArchiveHit | None:
    if not isinstance(item, dict):
        return None
    url, link = web_link(item.get("originalURL")), web_link(item.get("linkToArchive"), base)
    if not (url and link and _is_timestamp(timestamp := str(item.get("tstamp")))):
        return None
    pieces = _EMPHASIS.split(_text(item.get("snippet"), _MAX_SNIPPET))
    missing = item.get("missing_words")
    return ArchiveHit(
        url=url,
        timestamp=timestamp,
        link=link,
        digest=_text(item.get("digest"), 100),
        title=_text(item.get("title"), _MAX_TITLE).strip(),
        snippet=tuple(
            (html.unescape(_TAG.sub("", piece)), number % 2 == 1)
            for number, piece in enumerate(pieces)
        ),
        missing_words=tuple(_text(w, 50) for w in missing[:20]) if type(missing) is list else (),
    )


def _text(value: object, length: int) -> str:
    return _NOT_TEXT.sub(" ", value[:length]) if isinstance(value, str) else ""


def _is_timestamp(text: str) -> bool:
    try:
        return bool(re.fullmatch(r"[0-9]{14}", text) and to_datetime(text))
    except ValueError:
        return False
