"""Reading a fetch: what it is, whether it is kept, and where it leads."""

from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from archiver.errors import ArchiverError
from archiver.extract.links import LinkKind
from archiver.extract.parsing import MAX_SITEMAP_BYTES, ParsedBody, PlainText, may_link
from archiver.http.challenges import challenge_vendor
from archiver.model.capture import Capture, ScopeReason
from archiver.model.crawl_log import (
    CUT_SHORT,
    LAST_TRY,
    PASSING_STATUSES,
    RETRIED,
    TRUNCATED,
    FetchFailure,
    FetchOutcome,
    LogEntry,
    Refusal,
)
from archiver.settings import Settings
from archiver.urls import normalize
from pipelines.items import FetchItem
from spiders.fetch.result import FailedFetch, Fetch, HttpExchange
from spiders.frontier.crawl_log import CrawlClock, depth_of
from spiders.frontier.queues import FrontierUrl
from spiders.parse.outlinks import OutlinkExtractor, Outlinks
from spiders.robots import rules as robots
from spiders.scheduler import retries
from spiders.scheduler.preconditions import Preconditions
from spiders.scheduler.robots_cache import RobotsResponse
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scope.claims import ANY_EMBED, ScopeClaim, ScopeState, UrlKind
from spiders.scope.rules import FetchRole, Scope

#: A page that refreshes to another and says less than this is nothing but a redirect.
_SIGNPOST_LENGTH = 300
_DAY = 86_400
_WANTED_FOR_ITSELF = (
    ScopeClaim.SEED | ScopeClaim.LINK | ScopeClaim.FROM_CORE | ANY_EMBED | ScopeClaim.SITEMAP
)
_NOTHING = ParsedBody(b"")
_LONG = 1024 * 1024
_OF_A_REFUSED_FILE = 64 * 1024


class ParseResult(NamedTuple):
    job: CrawlRequest
    fetch: Fetch
    #: The claims that it was judged by.
    scope_state: ScopeState
    found: UrlKind
    #: It is to be tried again.
    retry: bool
    target: str | None = None
    leads: Outlinks | None = None
    ruling: RobotsResponse | None = None


class FetchParser:
    def __init__(
        self,
        settings: Settings,
        scope: Scope,
        scout: OutlinkExtractor,
        checks: Preconditions,
        clock: CrawlClock,
    ) -> None:
        self._settings, self._crawl = settings, settings.crawl
        self._scope, self._scout, self._checks, self._clock = scope, scout, checks, clock

    def longest_body(self, job: CrawlRequest, mime: str) -> int:
        """Asked once the head has come. A file that will be refused is not downloaded whole."""
        scope_state, longest = job.entry.scope_state, self._crawl.longest_body(mime)
        is_in_scope = isinstance(self._scope.reason(scope_state, UrlKind.FILE), ScopeReason)
        if may_link(mime) or (is_in_scope and self._is_stored(mime, scope_state, UrlKind.FILE)):
            return longest
        # A claim that comes from now on must reopen the URL, and not keep what was cut short.
        job.judged_as = scope_state
        return min(longest, _OF_A_REFUSED_FILE)

    def read(self, job: CrawlRequest, fetch: Fetch, earlier: Capture | None) -> FetchItem:
        """`earlier` is the URL's last capture, in a refresh."""
        entry = job.entry
        retry = retries.should_retry(self._crawl, entry, fetch)
        if isinstance(fetch, FailedFetch):
            outcome = FetchOutcome.REFUSED if fetch.failure.is_refusal else FetchOutcome.FAILED
            notes = [RETRIED] * retry + [fetch.detail.replace(",", ";")[:200]]
            log = self._log(entry, fetch, outcome, fetch.failure, notes)
            return FetchItem(
                log, ParseResult(job, fetch, entry.scope_state, UrlKind.NO_ANSWER, retry)
            )
        if vendor := challenge_vendor(fetch.head):
            # Neither its links nor its cookies are taken: that would be trying to pass it.
            log = self._log(entry, fetch, FetchOutcome.FAILED, FetchFailure.CHALLENGE, [vendor])
            return FetchItem(
                log, ParseResult(job, fetch, entry.scope_state, UrlKind.NO_ANSWER, retry=False)
            )
        retry = retry or (fetch.ask_again and entry.tries <= self._crawl.retries)
        try:
            return self._read_answer(job, fetch, retry, earlier, self._parse)
        except (OSError, ArchiverError):
            raise
        except Exception as error:
            # One page that trips a parser must not stop the crawl at every attempt to resume it.
            noted = replace(fetch, notes=(*fetch.notes, f"unreadable: {type(error).__name__}"))
            return self._read_answer(job, noted, retry, earlier, lambda *_: _NOTHING)

    def _read_answer(
        self,
        job: CrawlRequest,
        answer: HttpExchange,
        retry: bool,
        earlier: Capture | None,
        parse: Callable[[HttpExchange, ScopeState], ParsedBody],
    ) -> FetchItem:
        unchanged = earlier if answer.status == 304 else None
        is_same = earlier is not None and earlier.sha256 == answer.measure.sha256
        entry, scope_state, head = job.entry, job.judged_as or job.entry.scope_state, answer.head
        target = (location := head.redirect(entry.url)) and normalize(location)
        page = _NOTHING if location else parse(answer, scope_state)
        is_rules = not scope_state.has(_WANTED_FOR_ITSELF)
        links = [] if location or is_rules or is_same else self._scout.links(entry.url, head, page)
        refresh = next((x.url for x in links if x.kind is LinkKind.REFRESH), None)
        found, language = self._identify(scope_state, answer, page, location, refresh, unchanged)
        reason = self._scope.reason(scope_state, found)
        notes, leads = [RETRIED] * retry + list(answer.notes), None
        if answer.truncated:
            notes += [TRUNCATED] + [CUT_SHORT] * retries.is_cut_short(answer)
        if isinstance(reason, ScopeReason) and not retry:
            is_trap = page.is_html and not self._is_worth_following(job, answer, page, notes)
            leads = self._scout.leads(entry, reason, head, page, links, is_trap=is_trap)
            if not self._is_stored(head.mime, scope_state, found):
                reason = Refusal.MEDIA_TYPE
        ruling = self._ruling(answer, target) if scope_state.has(ScopeClaim.ROBOTS) else None
        target = target or (refresh if refresh != entry.url else None)
        findings = ParseResult(job, answer, scope_state, found, retry, target, leads, ruling)
        if isinstance(reason, Refusal) and answer.status in PASSING_STATUSES:
            log = self._log(entry, answer, FetchOutcome.FAILED, FetchFailure.SERVER_ERROR, notes)
            return FetchItem(log, findings)
        if isinstance(reason, Refusal):
            log = self._log(entry, answer, FetchOutcome.REFUSED, reason, notes, language)
            return FetchItem(log, findings)
        log = self._log(entry, answer, FetchOutcome.CAPTURED, reason, notes, language)
        return FetchItem(log, findings, answer, reason, unchanged)

    def _parse(self, answer: HttpExchange, scope_state: ScopeState) -> ParsedBody:
        if not (may_link(answer.head.mime) or scope_state.has(ScopeClaim.SITEMAP)):
            return _NOTHING
        if answer.length > _LONG and not scope_state.has(ScopeClaim.SITEMAP):
            # A download with a vague label is not worth holding in memory to find that out.
            start = self._scout.parse(answer.content(_LONG // 64), answer.head, scope_state)
            if type(start) in (ParsedBody, PlainText):
                return _NOTHING
        return self._scout.parse(answer.content(MAX_SITEMAP_BYTES), answer.head, scope_state)

    def _identify(
        self,
        scope_state: ScopeState,
        answer: HttpExchange,
        page: ParsedBody,
        location: str | None,
        refresh: str | None,
        unchanged: Capture | None,
    ) -> tuple[UrlKind, str | None]:
        """What it is, and its language if that has a say."""
        if location:
            return UrlKind.REDIRECT, None
        if unchanged:
            return (
                UrlKind.NATIONAL_PAGE if unchanged.scope is ScopeReason.LINKED else UrlKind.FILE,
                None,
            )
        if not page.is_html:
            return UrlKind.FILE, None
        is_judged = scope_state.has(ScopeClaim.GENERIC) and not scope_state.has(ScopeClaim.INSIDE)
        if refresh and refresh != answer.url and len(page.text) < _SIGNPOST_LENGTH:
            return UrlKind.REDIRECT, None
        if not is_judged or (answer.status >= 400 and scope_state.has(ScopeClaim.ROBOTS)):
            return UrlKind.PAGE, None
        detector = self._settings.index.language_detector
        language = page.language(detector, answer.head.get("content-language"))
        is_national = language in self._settings.scope.languages
        return UrlKind.NATIONAL_PAGE if is_national else UrlKind.PAGE, language

    def _is_worth_following(
        self, job: CrawlRequest, answer: HttpExchange, page: ParsedBody, notes: list[str]
    ) -> bool:
        if answer.status != 200:
            return True
        watch, entry = self._checks.watch(job.site), job.entry
        verdict = watch.saw(entry.url, entry.via, answer.measure.sha256, page.body)
        if watch.trap:
            notes.append(watch.trap)
        return verdict

    def _is_stored(self, mime: str, scope_state: ScopeState, found: UrlKind) -> bool:
        wanted, unwanted = (
            self._settings.scope.media_types,
            self._settings.scope.exclude_media_types,
        )
        if not (wanted or unwanted) or found is UrlKind.REDIRECT:
            return True
        if self._scope.role(scope_state) in (FetchRole.ROBOTS, FetchRole.SITEMAP):
            return True
        return _is_among(mime, wanted or ("*",)) and not _is_among(mime, unwanted)

    def _ruling(self, answer: HttpExchange, target: str | None) -> RobotsResponse | None:
        if target:
            return RobotsResponse(_DAY, target=target)
        body = answer.content(robots.MAX_BYTES)
        rules = robots.rules_from(answer.status, body, self._crawl.robots_token)
        # Rules that were cut short may lack the very one that would have kept us out.
        if rules is None or (answer.truncated not in (None, "length") and answer.status < 300):
            return None
        return RobotsResponse(robots.lifetime(answer.head), rules=rules.text)

    def _log(
        self,
        entry: FrontierUrl,
        fetch: Fetch,
        outcome: FetchOutcome,
        reason: str,
        notes: list[str],
        language: str | None = None,
    ) -> LogEntry:
        answer = fetch if isinstance(fetch, HttpExchange) else None
        notes = notes + [LAST_TRY] * entry.scope_state.has(ScopeClaim.LAST_TRY)
        return LogEntry(
            url=entry.url,
            time=int((fetch.started + self._clock.offset) * 1000),
            outcome=outcome,
            reason=str(reason),
            via=entry.via,
            hop=entry.hop,
            depth=depth_of(entry),
            status=answer.status if answer else None,
            mime=answer.head.mime if answer else None,
            size=len(answer.head.raw) + answer.length if answer else None,
            digest=answer.measure.digest if answer else None,
            duration=int(fetch.duration * 1000),
            address=fetch.address,
            language=language,
            notes=",".join(filter(None, notes)).replace("\0", "") or None,
        )


def _is_among(mime: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(mime, pattern.lower()) for pattern in patterns)
