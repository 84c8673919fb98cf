"""Planning an erasure: what the operator's words select, and what would go. Nothing is changed."""

import dataclasses
import secrets
from dataclasses import dataclass

from archiver.access.rulebook import parse_target
from archiver.catalog import files
from archiver.catalog.erasure_rows import ErasureRows
from archiver.errors import ArchiverError, NotArchived, UsageError
from archiver.model import dates
from archiver.model.erasure import Erasure
from archiver.model.staff import Author
from archiver.spill import batches
from archiver.storage import erasures
from archiver.storage.storage import Storage
from archiver.translation import _
from archiver.urls import Match, site

MAX_LISTED = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class ErasurePreview:
    """What an erasure would destroy now, and what it would leave."""

    captures: int
    urls: int
    first: str | None
    last: str | None
    #: The files that hold them, which are rewritten or removed, and their size.
    files: int
    bytes: int
    #: These lists end at `MAX_LISTED`. First, some of the URLs.
    examples: tuple[str, ...]
    #: URLs whose captures stay, and have the same content as one that goes.
    same_content: tuple[str, ...]
    #: Files imported in place, which the archive never changes.
    in_place: tuple[str, ...]


def plan(
    storage: Storage,
    url: str | None = None,
    *,
    reason: str,
    author: str | None = None,
    match: Match | str | None = None,
    crawl: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Erasure:
    """The erasure that this input describes. If it has been begun before, that record."""
    if not reason.strip():
        raise UsageError("An erasure needs its reason. Give one with --reason.")
    # A script's empty variable must not widen an erasure to a whole crawl, or to all dates.
    if any(value is not None and not value.strip() for value in (url, crawl, since, until)):
        raise UsageError("A URL, crawl or date is empty. Nothing was erased.")
    if not (url or crawl):
        raise UsageError("Say what to erase: a URL, --crawl, or both.")
    if match and not url:
        raise UsageError("--match sets how a URL is matched. Give the URL too.")
    url, match = parse_target(url, match) if url else (None, Match.EXACT)
    first, last = dates.parse_range(since, until)
    earlier = [each for each in reversed(erasures.every(storage)) if not each.allowed]
    erasure = Erasure(
        id=secrets.token_hex(6),
        reason=reason.strip(),
        author=author or Author.of_process().name,
        created=dates.now(),
        url=url,
        match=match,
        crawl=crawl,
        crawl_uids=_crawl_uids(storage, crawl, earlier) if crawl else (),
        since=first,
        until=last,
    )
    same = (each for each in earlier if each.conditions == erasure.conditions)
    return next((e for e in same if not e.finished or e.reason == erasure.reason), erasure)


def _crawl_uids(storage: Storage, name: str, earlier: list[Erasure]) -> tuple[str, ...]:
    try:
        uid = storage.crawl(name).uid
    except NotArchived:
        # The command may be repeated after it has removed the crawl.
        if done := [each for each in earlier if each.crawl == name and each.is_whole_crawl]:
            return done[0].crawl_uids
        raise
    return (uid, *(each.uid for each in storage.crawls() if each.patch_of == uid))


def preview(storage: Storage, erasure: Erasure) -> ErasurePreview:
    rows = ErasureRows(erasure)
    with storage.catalog.read() as connection:
        captures, urls, first, last = rows.counts(connection)
        holders = [
            file
            for some in batches(rows.file_ids(connection), 5000)
            for file in files.find(connection, state=None, ids=some)
        ]
        return ErasurePreview(
            captures=captures,
            urls=urls,
            first=first,
            last=last,
            files=len(holders),
            bytes=sum(file.size for file in holders),
            examples=tuple(rows.urls(connection, MAX_LISTED)),
            same_content=tuple(rows.same_content(connection, MAX_LISTED)),
            in_place=tuple(file.location for file in holders if file.location)[:MAX_LISTED],
        )


def describe(erasure: Erasure) -> str:
    """What it selects, in words."""
    parts = []
    if url := erasure.url:
        descriptions = {
            Match.EXACT: url,
            Match.PREFIX: _("all that starts with %(url)s", url=url),
            Match.HOST: _("the site %(site)s", site=site(url)),
            Match.DOMAIN: _("the domain %(site)s with its subdomains", site=site(url)),
        }
        parts.append(descriptions[erasure.match])
    if name := erasure.crawl:
        parts.append(
            _("in the crawl %(name)s", name=name) if url else _("the crawl %(name)s", name=name)
        )
    if erasure.since:
        parts.append(_("from %(date)s", date=dates.readable(erasure.since)))
    if erasure.until:
        parts.append(_("to %(date)s", date=dates.readable(erasure.until)))
    return ", ".join(parts)


def kept_out(erasure: Erasure) -> str:
    """What it will do to later crawls and imports, in a sentence."""
    if erasure.crawl:
        return _("Later crawls may fetch these addresses. Imports will leave these captures out.")
    if erasure.until:
        return _("Crawls and imports will leave out these addresses within these dates.")
    return _("Later crawls will not fetch these addresses, and imports will leave them out.")


def remaining(storage: Storage) -> list[Erasure]:
    """Those that were interrupted, or whose captures came back with a restored backup."""
    in_force = [each for each in erasures.every(storage) if not each.allowed]
    with storage.catalog.read() as connection:
        return [e for e in in_force if not e.finished or ErasureRows(e).file_ids(connection)]


def allow(storage: Storage, erasure_id: str, *, reason: str, author: str | None = None) -> Erasure:
    """Let crawls and imports add again what an erasure destroyed. Its record stays."""
    erasure = erasures.get(storage, erasure_id)
    if not reason.strip():
        raise UsageError("Say why it is allowed again, with --reason.")
    if not erasure.finished:
        raise ArchiverError(
            f"That erasure has not finished. First run: archiver erasures finish {erasure.id}"
        )
    if not erasure.allowed:
        erasure = dataclasses.replace(
            erasure,
            allowed=dates.now(),
            allowed_by=author or Author.of_process().name,
            allowed_reason=reason.strip(),
        )
        erasures.save(storage, erasure)
    return erasure
