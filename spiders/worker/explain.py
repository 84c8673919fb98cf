"""Why each crawl did what it did with a URL."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import sqlalchemy as sa

from archiver.access.view import CaptureView
from archiver.catalog import fetches, runs
from archiver.catalog.frontier import StoredFrontier
from archiver.catalog.session import CatalogSession
from archiver.model.capture import Selection
from archiver.model.crawl import Crawl, CrawlState
from archiver.model.crawl_log import (
    PASSING_STATUSES,
    SITE_LIMITS,
    TRUNCATED,
    FetchOutcome,
    LogEntry,
    Refusal,
)
from archiver.model.rules import UNRESTRICTED
from archiver.storage.storage import Storage
from archiver.urls import normalize, site, surt_key, typed_url
from archiver.warc.writer import timestamp_at
from spiders.frontier.crawl_log import depth_of
from spiders.frontier.queues import FrontierUrl, url_hash
from spiders.scope.excluded import ExcludedUrls
from spiders.worker.reason_texts import REASON_TEXTS

_KEPT = (FetchOutcome.CAPTURED, FetchOutcome.DUPLICATE)
_MAX_CHAIN = 1000
_QUEUED_BUT_EXCLUDED = "It is in the queue, but it is excluded, so it will not be fetched."


@dataclass(frozen=True, slots=True, kw_only=True)
class UrlExplanation:
    """What one crawl did with one URL, in the end."""

    crawl: str
    url: str
    #: An outcome of the log, or `queued`.
    outcome: str
    reason: str
    via: str | None = None
    explanation: str
    #: From a seed to the URL itself.
    chain: tuple[str, ...] = ()
    timestamp: str | None = None
    depth: int | None = None
    status: int | None = None
    language: str | None = None
    notes: str | None = None
    requests: int = 0


def why(storage: Storage, typed: str, patterns: Sequence[str] = ()) -> list[UrlExplanation]:
    """Oldest crawl first. Other spellings count where a crawl did not find this one.

    `patterns` are those of `scope.exclude`.
    """
    url = normalize(typed_url(typed)) or typed
    is_exact = "://" in typed
    explanations: list[UrlExplanation] = []
    with (
        storage.catalog.read() as connection,
        closing(CatalogSession(storage.catalog)) as session,
    ):
        logged: dict[str, dict[str, list[LogEntry]]] = {}
        for uid, entry in fetches.of_key(connection, surt_key(url)):
            logged.setdefault(uid, {}).setdefault(entry.url, []).append(entry)
        view = CaptureView(storage, UNRESTRICTED)
        captures = view.captures(Selection.typed(url, match="exact"))
        unlogged = {(c.crawl, c.url): c for c in captures}
        for crawl in storage.crawls():
            by_url = logged.get(crawl.uid, {})
            found = {u: _logged(connection, crawl, entries) for u, entries in by_url.items()}
            queued = _queued(connection, session, crawl, url, patterns)
            found |= {each.url: each for each in queued if each.url not in found}
            for (name, other), capture in unlogged.items():
                if name == crawl.name and other not in found:
                    found[other] = _imported(crawl, other, capture.timestamp, capture.status)
            if not is_exact:
                explanations += found.values()
            elif url in found:
                explanations.append(found[url])
            else:
                explanations += [_of_other_spelling(each, url) for each in found.values()]
    return explanations


def _of_other_spelling(found: UrlExplanation, asked: str) -> UrlExplanation:
    remark = f"The crawl did not meet {asked}. This is about {found.url}, another form of it."
    return replace(found, explanation=f"{remark} {found.explanation}".strip())


def _deciding(entries: list[LogEntry]) -> LogEntry:
    """The best capture, or if there is only a temporary error, the URL's last entry."""
    kept = [e for e in entries if e.outcome in _KEPT and e.status not in PASSING_STATUSES]
    whole = [e for e in kept if not _is_truncated(e)]
    tried = [e for e in entries if e.outcome is not FetchOutcome.REFUSED or e.reason in SITE_LIMITS]
    return (whole or kept or tried or entries)[-1]


def _is_truncated(entry: LogEntry) -> bool:
    return TRUNCATED in (entry.notes or "").split(",")


def _explanation(entry: LogEntry) -> str:
    if entry.outcome in _KEPT and entry.status in PASSING_STATUSES:
        return f"Its server answered {entry.status} at every try, so only that error is archived."
    if entry.outcome in _KEPT and _is_truncated(entry):
        return "Only a part of its body came, or was kept."
    return REASON_TEXTS.get(entry.reason, "")


def _logged(connection: sa.Connection, crawl: Crawl, entries: list[LogEntry]) -> UrlExplanation:
    entry = _deciding(entries)
    return UrlExplanation(
        crawl=crawl.name,
        url=entry.url,
        outcome=entry.outcome,
        reason=entry.reason,
        via=entry.via,
        explanation=_explanation(entry),
        chain=_chain(connection, crawl, entry.url, entry.via),
        timestamp=timestamp_at(entry.time // 1000),
        depth=entry.depth,
        status=entry.status,
        language=entry.language,
        notes=entry.notes,
        requests=sum(each.duration is not None for each in entries),
    )


def _queued(
    connection: sa.Connection,
    session: CatalogSession,
    crawl: Crawl,
    url: str,
    patterns: Sequence[str],
) -> Iterator[UrlExplanation]:
    if crawl.state is CrawlState.COMPLETE or not (run := runs.find(connection, crawl.uid)):
        return
    excluded = ExcludedUrls(patterns, run.config.exclusions)
    place = url.partition("://")[2].removeprefix("www.")
    spellings = [f"{scheme}://{www}{place}" for scheme in ("http", "https") for www in ("", "www.")]
    keys = [(site(each), url_hash(each)) for each in spellings]
    for entry in map(FrontierUrl.from_row, StoredFrontier(session, run.id).urls(keys)):
        if entry.rank is not None:
            is_excluded = excluded.by_address(entry.url) or excluded.by_pattern(entry.url)
            reason = Refusal.EXCLUDED if is_excluded else f"crawl-{crawl.state}"
            yield UrlExplanation(
                crawl=crawl.name,
                url=entry.url,
                outcome="queued",
                reason=reason,
                via=entry.via,
                explanation=_QUEUED_BUT_EXCLUDED if is_excluded else REASON_TEXTS[reason],
                chain=_chain(connection, crawl, entry.url, entry.via),
                depth=depth_of(entry),
            )


def _imported(crawl: Crawl, url: str, timestamp: str, status: int | None) -> UrlExplanation:
    return UrlExplanation(
        crawl=crawl.name,
        url=url,
        outcome=FetchOutcome.CAPTURED,
        reason="imported",
        explanation=REASON_TEXTS["imported"],
        timestamp=timestamp,
        status=status,
    )


def _chain(connection: sa.Connection, crawl: Crawl, url: str, via: str | None) -> tuple[str, ...]:
    chain = [url]
    while via and via not in chain and len(chain) < _MAX_CHAIN:
        chain.append(via)
        logged = fetches.of_key(connection, surt_key(via), crawl.uid)
        entries = [entry for _, entry in logged if entry.url == via]
        via = _deciding(entries).via if entries else None
    return tuple(reversed(chain))
