"""Reading a fetch: what it is, whether it is kept, and where it leads."""

from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from archiver.capture import Capture, Reason
from archiver.challenges import challenge_vendor
from archiver.content.links import Kind
from archiver.content.parsing import MAX_SITEMAP_BYTES, Parsed, PlainText, may_link
from archiver.errors import ArchiverError
from archiver.fetchlog import (
    CUT_SHORT,
    LAST_TRY,
    PASSING_STATUSES,
    RETRIED,
    TRUNCATED,
    Failure,
    LogEntry,
    Outcome,
    Refusal,
)
from archiver.settings import Settings
from archiver.urls import normalize
from pipelines.items import Fetched
from spiders import robots
from spiders.claims import ANY_EMBED, Claim, Found, Standing
from spiders.download.fetch import Answer, Fetch, NoAnswer
from spiders.frontier.logbook import Clock, depth_of
from spiders.frontier.queues import Entry
from spiders.scheduling import retries
from spiders.scheduling.checks import Checks
from spiders.scheduling.permissions import Ruling
from spiders.scheduling.scheduler import Job
from spiders.scope import Role, Scope
from spiders.working.leads import Leads, Scout

#: A page that refreshes to another and says less than this is nothing but a redirect.
_SIGNPOST_LENGTH = 300
_DAY = 86_400
_WANTED_FOR_ITSELF = Claim.SEED | Claim.LINK | Claim.FROM_CORE | ANY_EMBED | Claim.SITEMAP
_NOTHING = Parsed(b"")
_LONG = 1024 * 1024
_OF_A_REFUSED_FILE = 64 * 1024


class Findings(NamedTuple):
    job: Job
    fetch: Fetch
    #: The claims that it was judged by.
    standing: Standing
    found: Found
    #: It is to be tried again.
    retry: bool
    target: str | None = None
    leads: Leads | None = None
    ruling: Ruling | None = None


class Reader:
    def __init__(
        self, settings: Settings, scope: Scope, scout: Scout, checks: Checks, clock: Clock
    ) -> None:
        self._settings, self._crawl = settings, settings.crawl
        self._scope, self._scout, self._checks, self._clock = scope, scout, checks, clock

    def longest_body(self, job: Job, mime: str) -> int:
        """Asked once the head has come. A file that will be refused is not downloaded whole."""
        standing, longest = job.entry.standing, self._crawl.longest_body(mime)
        is_in_scope = isinstance(self._scope.reason(standing, Found.FILE), Reason)
        if may_link(mime) or (is_in_scope and self._is_stored(mime, standing, Found.FILE)):
            return longest
        # A claim that comes from now on must reopen the URL, and not keep what was cut short.
        job.judged_as = standing
        return min(longest, _OF_A_REFUSED_FILE)

    def read(self, job: Job, fetch: Fetch, earlier: Capture | None) -> Fetched:
        """`earlier` is the URL's last capture, in a refresh."""
        entry = job.entry
        retry = retries.should_retry(self._crawl, entry, fetch)
        if isinstance(fetch, NoAnswer):
            outcome = Outcome.REFUSED if fetch.failure.is_refusal else Outcome.FAILED
            notes = [RETRIED] * retry + [fetch.detail.replace(",", ";")[:200]]
            log = self._log(entry, fetch, outcome, fetch.failure, notes)
            return Fetched(log, Findings(job, fetch, entry.standing, Found.NO_ANSWER, retry))
        if vendor := challenge_vendor(fetch.head):
            # Neither its links nor its cookies are taken: that would be trying to pass it.
            log = self._log(entry, fetch, Outcome.FAILED, Failure.CHALLENGE, [vendor])
            return Fetched(log, Findings(job, fetch, entry.standing, Found.NO_ANSWER, retry=False))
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
        job: Job,
        answer: Answer,
        retry: bool,
        earlier: Capture | None,
        parse: Callable[[Answer, Standing], Parsed],
    ) -> Fetched:
        unchanged = earlier if answer.status == 304 else None
        is_same = earlier is not None and earlier.sha256 == answer.measure.sha256
        entry, standing, head = job.entry, job.judged_as or job.entry.standing, answer.head
        target = (location := head.redirect(entry.url)) and normalize(location)
        page = _NOTHING if location else parse(answer, standing)
        is_rules = not standing.has(_WANTED_FOR_ITSELF)
        links = [] if location or is_rules or is_same else self._scout.links(entry.url, head, page)
        refresh = next((x.url for x in links if x.kind is Kind.REFRESH), None)
        found, language = self._identify(standing, answer, page, location, refresh, unchanged)
        reason = self._scope.reason(standing, found)
        notes, leads = [RETRIED] * retry + list(answer.notes), None
        if answer.truncated:
            notes += [TRUNCATED] + [CUT_SHORT] * retries.is_cut_short(answer)
        if isinstance(reason, Reason) and not retry:
            is_trap = page.is_html and not self._is_worth_following(job, answer, page, notes)
            leads = self._scout.leads(entry, reason, head, page, links, is_trap=is_trap)
            if not self._is_stored(head.mime, standing, found):
                reason = Refusal.MEDIA_TYPE
        ruling = self._ruling(answer, target) if standing.has(Claim.ROBOTS) else None
        target = target or (refresh if refresh != entry.url else None)
        findings = Findings(job, answer, standing, found, retry, target, leads, ruling)
        if isinstance(reason, Refusal) and answer.status in PASSING_STATUSES:
            log = self._log(entry, answer, Outcome.FAILED, Failure.SERVER_ERROR, notes)
            return Fetched(log, findings)
        if isinstance(reason, Refusal):
            log = self._log(entry, answer, Outcome.REFUSED, reason, notes, language)
            return Fetched(log, findings)
        log = self._log(entry, answer, Outcome.CAPTURED, reason, notes, language)
        return Fetched(log, findings, answer, reason, unchanged)

    def _parse(self, answer: Answer, standing: Standing) -> Parsed:
        if not (may_link(answer.head.mime) or standing.has(Claim.SITEMAP)):
            return _NOTHING
        if answer.length > _LONG and not standing.has(Claim.SITEMAP):
            # A download with a vague label is not worth holding in memory to find that out.
            start = self._scout.parse(answer.content(_LONG // 64), answer.head, standing)
            if type(start) in (Parsed, PlainText):
                return _NOTHING
        return self._scout.parse(answer.content(MAX_SITEMAP_BYTES), answer.head, standing)

    def _identify(
        self,
        standing: Standing,
        answer: Answer,
        page: Parsed,
        location: str | None,
        refresh: str | None,
        unchanged: Capture | None,
    ) -> tuple[Found, str | None]:
        """What it is, and its language if that has a say."""
        if location:
            return Found.REDIRECT, None
        if unchanged:
            return Found.NATIONAL_PAGE if unchanged.scope is Reason.LINKED else Found.FILE, None
        if not page.is_html:
            return Found.FILE, None
        is_judged = standing.has(Claim.GENERIC) and not standing.has(Claim.INSIDE)
        if refresh and refresh != answer.url and len(page.text) < _SIGNPOST_LENGTH:
            return Found.REDIRECT, None
        if not is_judged or (answer.status >= 400 and standing.has(Claim.ROBOTS)):
            return Found.PAGE, None
        detector = self._settings.index.language_detector
        language = page.language(detector, answer.head.get("content-language"))
        is_national = language in self._settings.scope.languages
        return Found.NATIONAL_PAGE if is_national else Found.PAGE, language

    def _is_worth_following(self, job: Job, answer: Answer, page: Parsed, notes: list[str]) -> bool:
        if answer.status != 200:
            return True
        watch, entry = self._checks.watch(job.site), job.entry
        verdict = watch.saw(entry.url, entry.via, answer.measure.sha256, page.body)
        if watch.trap:
            notes.append(watch.trap)
        return verdict

    def _is_stored(self, mime: str, standing: Standing, found: Found) -> bool:
        wanted, unwanted = (
            self._settings.scope.media_types,
            self._settings.scope.exclude_media_types,
        )
        if not (wanted or unwanted) or found is Found.REDIRECT:
            return True
        if self._scope.role(standing) in (Role.ROBOTS, Role.SITEMAP):
            return True
        return _is_among(mime, wanted or ("*",)) and not _is_among(mime, unwanted)

    def _ruling(self, answer: Answer, target: str | None) -> Ruling | None:
        if target:
            return Ruling(_DAY, target=target)
        body = answer.content(robots.MAX_BYTES)
        rules = robots.rules_from(answer.status, body, self._crawl.robots_token)
        # Rules that were cut short may lack the very one that would have kept us out.
        if rules is None or (answer.truncated not in (None, "length") and answer.status < 300):
            return None
        return Ruling(robots.lifetime(answer.head), rules=rules.text)

    def _log(
        self,
        entry: Entry,
        fetch: Fetch,
        outcome: Outcome,
        reason: str,
        notes: list[str],
        language: str | None = None,
    ) -> LogEntry:
        answer = fetch if isinstance(fetch, Answer) else None
        notes = notes + [LAST_TRY] * entry.standing.has(Claim.LAST_TRY)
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
