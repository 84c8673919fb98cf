"""The seeds of `crawl --after`: the home pages of an earlier crawl's sites."""

from collections.abc import Container, Iterator
from itertools import groupby

from archiver.access.view import CaptureView
from archiver.catalog import Catalog, fetches
from archiver.model.capture import Capture, ScopeReason, Selection
from archiver.model.crawl_log import FetchFailure, Refusal
from archiver.model.rules import UNRESTRICTED
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.urls import normalize, site
from spiders.fetch import guard
from spiders.scope import claims
from spiders.scope.claims import CandidateUrl, ScopeClaim, ScopeState
from spiders.scope.rules import Scope, ScopeType, bare, path_of

_LINK_FROM_CORE = ScopeState(ScopeClaim.LINK | ScopeClaim.FROM_CORE, 0)
_TEMPORARY_FAILURES = (
    FetchFailure.CHALLENGE,
    FetchFailure.LOGIN,
    FetchFailure.SERVER_ERROR,
    FetchFailure.TIMEOUT,
    FetchFailure.CONNECTION,
    FetchFailure.DNS,
    FetchFailure.EMPTY,
    Refusal.ROBOTS_UNREACHABLE,
    Refusal.LONG_WAIT,
)


def home_pages(
    storage: Storage, settings: Settings, name: str, extent: ScopeType
) -> Iterator[CandidateUrl]:
    """Seeds from an earlier crawl. A site that was kept for its language is checked again."""
    kept = (None, ScopeReason.CORE, ScopeReason.SEED, ScopeReason.LINKED)
    crawl = storage.crawl(name)
    captures = CaptureView(storage, UNRESTRICTED).captures(Selection.typed(None, crawl=name))
    pages = (c for c in captures if c.status == 200 and c.scope in kept)
    reached: set[str] = set()
    for _, same_host in groupby(pages, lambda capture: capture.urlkey.partition(")")[0]):
        homes: dict[str, Capture] = {}
        for capture in same_host:
            host = site(capture.url)
            if not capture.url.endswith("/robots.txt"):
                homes[host] = min(homes.get(host, capture), capture, key=_distance_from_home)
        for home in homes.values():
            yield from _seeds_for(home, extent)
        reached.update(map(bare, homes))
    scope = Scope(settings, extent)
    yield from _unreached(storage.catalog, crawl.uid, scope, reached)


def _unreached(
    catalog: Catalog, crawl_uid: str, scope: Scope, reached: Container[str]
) -> Iterator[CandidateUrl]:
    """A site that was down, busy or challenging must not drop out of all later crawls."""
    yielded: set[str] = set()
    with catalog.read() as connection:
        for entry in fetches.given_up(connection, crawl_uid, _TEMPORARY_FAILURES, 0):
            url, host = entry.url, site(entry.url)
            is_page = entry.hop in (None, "L", "R") and not url.endswith("/robots.txt")
            if not is_page or bare(host) in reached:
                continue
            # A site under a generic TLD is kept only for its language, whatever led to it.
            is_seed = entry.via is None and ScopeClaim.GENERIC not in scope.zone(host)
            if not is_seed:
                url = url[: url.find("/", 8) + 1]
            if (is_seed or scope.extent is ScopeType.NATIONAL) and url not in yielded:
                yielded.add(url)
                yield CandidateUrl(url, claims.SEED if is_seed else _LINK_FROM_CORE)


def _distance_from_home(capture: Capture) -> tuple[bool, int, int]:
    return "html" not in capture.mime, path_of(capture.url).count("/"), len(capture.url)


def _seeds_for(home: Capture, extent: ScopeType) -> Iterator[CandidateUrl]:
    if (url := normalize(home.url)) is None:
        return
    needs_language_check = extent is ScopeType.NATIONAL and home.scope in (None, ScopeReason.LINKED)
    scope_state = _LINK_FROM_CORE if needs_language_check else claims.SEED
    # A private address in an imported file was not named by the operator.
    if home.scope or not guard.names_private_address(url):
        yield CandidateUrl(url, scope_state)
        root = url[: url.find("/", 8) + 1]
        if url != root and extent is not ScopeType.FOLDER and home.scope is not ScopeReason.LINKED:
            yield CandidateUrl(root, scope_state)
