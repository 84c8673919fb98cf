"""Parsing a fetch: what it is, whether it is stored, and its outlinks."""

from dataclasses import replace
from fnmatch import fnmatchcase

from archiver.errors import ArchiverError
from archiver.extract.links import LinkKind, resolve
from archiver.extract.parsing import MAX_SITEMAP_BYTES, ParsedBody, PlainText, may_link
from archiver.extract.resources import may_hold_links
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
from archiver.settings.sites import SiteTable
from archiver.urls import normalize
from archiver.urls import site as host_of
from pipelines.items import FetchItem, FetchRecord
from spiders.fetch.result import FailedFetch, Fetch, HttpExchange
from spiders.frontier.crawl_log import CrawlClock, as_note, depth_of
from spiders.frontier.queues import FrontierUrl
from spiders.parse.outlinks import OutlinkExtractor
from spiders.parse.result import ParsedItem, ParseResult
from spiders.parse.visited_page import VisitedPage
from spiders.robots import rules as robots
from spiders.scheduler import retries
from spiders.scheduler.preconditions import Preconditions
from spiders.scheduler.robots_cache import RobotsResponse
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scope.claims import ANY_EMBED, ScopeClaim, ScopeState, UrlKind
from spiders.scope.rules import FetchRole, Scope

#: A page that refreshes to another and has less text than this counts as a redirect.
_REDIRECT_PAGE_LENGTH = 300
_DAY = 86_400
_WANTED_FOR_ITSELF = (
    ScopeClaim.SEED | ScopeClaim.LINK | ScopeClaim.FROM_CORE | ANY_EMBED | ScopeClaim.SITEMAP
)
_UNPARSED = ParsedBody(b"")
_LONG = 1024 * 1024
_REFUSED_FILE_BYTES = 64 * 1024


class FetchParser:
    """Turns a fetch into an item: it decides scope, and extracts links."""

    def __init__(
        self,
        settings: Settings,
        sites: SiteTable,
        scope: Scope,
        extractor: OutlinkExtractor,
        preconditions: Preconditions,
        clock: CrawlClock,
    ) -> None:
        self._settings, self._sites = settings, sites
        self._scope, self._extractor, self._preconditions, self._clock = (
            scope,
            extractor,
            preconditions,
            clock,
        )

    def longest_body(self, request: CrawlRequest, mime: str) -> int:
        """Called once the head has arrived. A file that will be refused is not downloaded whole."""
        scope_state, host = request.entry.scope_state, request.entry.host
        longest = self._sites.crawl(host).longest_body(mime)
        is_in_scope = isinstance(
            self._scope.at(host).reason(scope_state, UrlKind.FILE), ScopeReason
        )
        if may_link(mime) or (is_in_scope and self._is_stored(mime, scope_state, UrlKind.FILE)):
            return longest
        # A claim that comes from now on must reopen the URL, and not keep what was cut short.
        request.judged_as = scope_state
        return min(longest, _REFUSED_FILE_BYTES)

    def parse_failure(self, request: CrawlRequest, fetch: FailedFetch) -> ParsedItem:
        entry = request.entry
        retry = retries.should_retry(self._sites.crawl(entry.host), entry, fetch)
        outcome = FetchOutcome.REFUSED if fetch.failure.is_refusal else FetchOutcome.FAILED
        notes = [RETRIED] * retry + [as_note(fetch.detail)]
        log = self._log(entry, fetch, outcome, fetch.failure, notes)
        result = ParseResult(request, fetch, entry.scope_state, UrlKind.NO_ANSWER, retry)
        return FetchItem([FetchRecord(log)], result)

    def parse(self, request: CrawlRequest, fetch: HttpExchange) -> ParsedItem:
        entry = request.entry
        previous = request.previous.capture if request.previous else None
        settings = self._sites.crawl(entry.host)
        retry = retries.should_retry(settings, entry, fetch)
        if vendor := challenge_vendor(fetch.head):
            # Neither its links nor its cookies are taken: that would be trying to pass it.
            log = self._log(entry, fetch, FetchOutcome.FAILED, FetchFailure.CHALLENGE, [vendor])
            result = ParseResult(request, fetch, entry.scope_state, UrlKind.NO_ANSWER, retry=False)
            return FetchItem([FetchRecord(log)], result)
        retry = retry or (fetch.ask_again and entry.tries <= settings.retries)
        try:
            page = request.parsed or self.parse_body(fetch, request.judged_as or entry.scope_state)
            return self._parse_exchange(request, fetch, retry, previous, page)
        except (OSError, ArchiverError):
            raise
        except Exception as error:
            # A page that makes a parser fail must not stop the crawl each time that it resumes.
            noted = replace(fetch, notes=(*fetch.notes, f"unreadable: {type(error).__name__}"))
            return self._parse_exchange(request, noted, retry, previous, _UNPARSED)

    def _parse_exchange(
        self,
        request: CrawlRequest,
        exchange: HttpExchange,
        retry: bool,
        previous: Capture | None,
        page: ParsedBody,
    ) -> ParsedItem:
        unchanged = previous if exchange.status == 304 else None
        is_same = previous is not None and previous.sha256 == _digest(exchange, page)
        entry, scope_state, head = (
            request.entry,
            request.judged_as or request.entry.scope_state,
            exchange.head,
        )
        target = (location := head.redirect(entry.url)) and normalize(location)
        is_rules = not scope_state.has(_WANTED_FOR_ITSELF)
        links = (
            [] if location or is_rules or is_same else self._extractor.links(entry.url, head, page)
        )
        if exchange.document_links and not is_rules:
            links += resolve(exchange.document_links, entry.url)
        refresh = next((x.url for x in links if x.kind is LinkKind.REFRESH), None)
        found, language = self._identify(scope_state, exchange, page, location, refresh, unchanged)
        reason = self._scope.at(entry.host).reason(scope_state, found)
        notes, outlinks = [RETRIED] * retry + list(exchange.notes), None
        if exchange.truncated:
            notes += [TRUNCATED] + [CUT_SHORT] * retries.is_cut_short(exchange)
        if scope_state.is_guess and not retry:
            guesses = self._preconditions.trap_detector(request.site).guesses
            guesses.count(entry.url, exchange.status, target, is_html=page.is_html)
        if isinstance(reason, ScopeReason) and not retry:
            is_trap = page.is_html and not self._is_not_trap(request, exchange, page, notes)
            outlinks = self._extractor.outlinks(entry, reason, head, page, links, is_trap=is_trap)
            if not self._is_stored(head.mime, scope_state, found):
                reason = Refusal.MEDIA_TYPE
        robots_response = (
            self._robots_response(exchange, target) if scope_state.has(ScopeClaim.ROBOTS) else None
        )
        target = target or (refresh if refresh != entry.url else None)
        result = ParseResult(
            request, exchange, scope_state, found, retry, target, outlinks, robots_response
        )
        if isinstance(reason, Refusal) and exchange.status in PASSING_STATUSES:
            log = self._log(entry, exchange, FetchOutcome.FAILED, FetchFailure.SERVER_ERROR, notes)
            return FetchItem([FetchRecord(log)], result)
        if isinstance(reason, Refusal):
            log = self._log(entry, exchange, FetchOutcome.REFUSED, reason, notes, language)
            return FetchItem([FetchRecord(log)], result)
        log = self._log(entry, exchange, FetchOutcome.CAPTURED, reason, notes, language)
        return FetchItem([FetchRecord(log, exchange, reason, unchanged)], result)

    def judge_page(
        self, request: CrawlRequest, exchange: HttpExchange, page: ParsedBody
    ) -> ScopeReason | Refusal | None:
        """What `parse` would decide for a web page. None if it only refreshes to another."""
        state, head = request.entry.scope_state, exchange.head
        links = self._extractor.links(exchange.url, head, page)
        refresh = next((x.url for x in links if x.kind is LinkKind.REFRESH), None)
        found, _ = self._identify(state, exchange, page, None, refresh, None)
        if found is UrlKind.REDIRECT:
            return None
        is_stored = self._is_stored(head.mime, state, found)
        return (
            self._scope.at(request.entry.host).reason(state, found)
            if is_stored
            else Refusal.MEDIA_TYPE
        )

    def parse_body(self, exchange: HttpExchange, scope_state: ScopeState) -> ParsedBody:
        if exchange.head.redirect(exchange.url):
            return _UNPARSED
        if not (may_hold_links(exchange.head.mime) or scope_state.has(ScopeClaim.SITEMAP)):
            return _UNPARSED
        if exchange.length > _LONG and not scope_state.has(ScopeClaim.SITEMAP):
            # A download with a vague media type is not worth holding in memory to find that out.
            start = self._extractor.parse(exchange.content(_LONG // 64), exchange.head, scope_state)
            if type(start) in (ParsedBody, PlainText):
                return _UNPARSED
        return self._extractor.parse(
            exchange.content(MAX_SITEMAP_BYTES), exchange.head, scope_state
        )

    def _identify(
        self,
        scope_state: ScopeState,
        exchange: HttpExchange,
        page: ParsedBody,
        location: str | None,
        refresh: str | None,
        unchanged: Capture | None,
    ) -> tuple[UrlKind, str | None]:
        """Its kind, and its language if that decides its scope."""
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
        if refresh and refresh != exchange.url and len(page.text) < _REDIRECT_PAGE_LENGTH:
            return UrlKind.REDIRECT, None
        if not is_judged or (exchange.status >= 400 and scope_state.has(ScopeClaim.ROBOTS)):
            return UrlKind.PAGE, None
        detector = self._settings.index.language_detector
        language = page.language(detector, exchange.head.get("content-language"))
        is_national = language in self._settings.scope.languages
        return UrlKind.NATIONAL_PAGE if is_national else UrlKind.PAGE, language

    def _is_not_trap(
        self, request: CrawlRequest, exchange: HttpExchange, page: ParsedBody, notes: list[str]
    ) -> bool:
        if exchange.status != 200:
            return True
        trap_detector, entry = self._preconditions.trap_detector(request.site), request.entry
        is_genuine = trap_detector.saw(entry.url, entry.via, _digest(exchange, page), page.body)
        if trap_detector.trap:
            notes.append(trap_detector.trap)
        return is_genuine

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

    def _robots_response(self, exchange: HttpExchange, target: str | None) -> RobotsResponse | None:
        if target:
            return RobotsResponse(_DAY, target=target)
        body = exchange.content(robots.MAX_BYTES)
        token = self._sites.crawl(host_of(exchange.url)).robots_token
        rules = robots.rules_from(exchange.status, body, token)
        # Rules that were cut short may lack one that forbids the crawl.
        if rules is None or (exchange.truncated not in (None, "length") and exchange.status < 300):
            return None
        return RobotsResponse(robots.lifetime(exchange.head), rules=rules.text)

    def _log(
        self,
        entry: FrontierUrl,
        fetch: Fetch,
        outcome: FetchOutcome,
        reason: str,
        notes: list[str],
        language: str | None = None,
    ) -> LogEntry:
        exchange = fetch if isinstance(fetch, HttpExchange) else None
        notes = notes + [LAST_TRY] * entry.scope_state.has(ScopeClaim.LAST_TRY)
        return LogEntry(
            url=entry.url,
            time=int((fetch.started + self._clock.offset) * 1000),
            outcome=outcome,
            reason=str(reason),
            via=entry.via,
            hop=entry.hop,
            depth=depth_of(entry),
            status=exchange.status if exchange else None,
            mime=exchange.head.mime if exchange else None,
            size=len(exchange.head.raw) + exchange.length if exchange else None,
            digest=exchange.measure.digest if exchange else None,
            duration=int(fetch.duration * 1000),
            address=fetch.address,
            language=language,
            notes=",".join(filter(None, notes)).replace("\0", "") or None,
        )


def _digest(exchange: HttpExchange, page: ParsedBody) -> str:
    """An application sends the same document for every route, so what it showed counts."""
    return page.sha256 if isinstance(page, VisitedPage) else exchange.measure.sha256


def _is_among(mime: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(mime, pattern.lower()) for pattern in patterns)
