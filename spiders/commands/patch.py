"""`archiver patch`."""

import time
from collections.abc import Sequence
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.catalog import runs
from archiver.cli.context import AsJson
from archiver.cli.output import counted, plain, print_json, say, suggestion
from archiver.errors import ArchiverError
from archiver.model.crawl import Crawl, CrawlKind, CrawlState, with_patches
from archiver.model.qa import SiteCheck
from archiver.ops.sites.profiles import has_login
from archiver.storage.qa import QaResults
from archiver.storage.storage import Storage
from spiders.commands.console_output import INTERRUPTED, run_and_report
from spiders.commands.qa import deadline_after, open_for_crawl, say_checked
from spiders.frontier.plan import CrawlPlan
from spiders.patch.history import CrawlHistory
from spiders.patch.plan import PatchState, from_failures, from_qa, patch_plan
from spiders.scope.claims import CandidateUrl
from spiders.seeds import passwords

#: A script may request one more resource each time that it gets the last.
_MAX_ROUNDS = 10


def patch(
    context: typer.Context,
    name: Annotated[str, typer.Option("--crawl", metavar="NAME", help="The crawl to complete.")],
    max_time: Annotated[
        str | None, typer.Option(metavar="T", help="Stop after so long: 90s, 30m, 6h.")
    ] = None,
    no_index: Annotated[bool, typer.Option("--no-index", help="Leave indexing for later.")] = False,
    as_json: AsJson = False,
) -> None:
    """Fetch what a crawl's QA, or its failures, left missing.

    The patched sites are then replayed again, and what they go on to request is fetched too. Each
    round is a crawl of its own, in the series `patch`. The same command resumes it.
    """
    deadline = deadline_after(max_time)
    archive, crawl = open_for_crawl(context, name)
    results = QaResults(archive.storage.stores, crawl.uid)
    _require_idle(archive.storage, crawl)
    checks = results.sites()
    if not checks:
        command = suggestion(archive, "qa", "--crawl", crawl.name)
        say(f"Only failed URLs are known. To find missing resources too, first run: {command}")
    rounds = _PatchRounds(archive, crawl, deadline)
    try:
        rounds.run([check for check in checks if check.missing])
    except KeyboardInterrupt:
        say(f"Stopped. Nothing is lost. To go on: {suggestion(archive, 'patch', '--crawl', name)}")
        raise typer.Exit(INTERRUPTED) from None
    if rounds.made and not no_index:
        from pipelines.commands.index import index_and_report

        index_and_report(archive)
    failed = [entry.url for entry in _history(archive.storage, crawl).failures()]
    checks = results.sites()
    missing = sorted({*failed, *(url for check in checks for url in check.missing)})
    if as_json:
        print_json({"crawl": crawl.name, "patches": rounds.made, "missing": missing})
    if missing:
        why = suggestion(archive, "why", missing[0])
        say(plain(f"Still missing: {counted(len(missing), 'URL')}. To learn why, run: {why}"))
    else:
        say("Nothing is missing now." if rounds.made else "There is nothing to patch.")
    if flagged := sum(check.is_flagged for check in checks):
        report = suggestion(archive, "report", "crawl", "--crawl", crawl.name)
        say(f"QA still flags {counted(flagged, 'site')}. For the list: {report}")


class _PatchRounds:
    """Alternates fetching with replaying, for as long as sites gain from it."""

    def __init__(self, archive: Archive, crawl: Crawl, deadline: float) -> None:
        self._archive, self._storage, self._crawl = archive, archive.storage, crawl
        self._deadline = deadline
        self._tried: set[str] = set()
        #: The names of the patch crawls that were run.
        self.made: list[str] = []

    def run(self, checks: list[SiteCheck]) -> None:
        failed = list(from_failures(_history(self._storage, self._crawl)))
        if unfinished := _unfinished(self._storage, self._crawl):
            if not self._conduct(CrawlPlan(name=unfinished.name, kind=CrawlKind.PATCH), failed):
                return
            checks, failed = [c for c in self._check_again(checks) if c.missing], []
        for _ in range(_MAX_ROUNDS):
            history = _history(self._storage, self._crawl)
            if not (wanted := self._untried(history, [*failed, *from_qa(history, checks)])):
                return
            if not self._conduct(patch_plan(history, wanted, self._storage.crawls()), failed):
                return
            before = {check.site: check for check in checks}
            checks = [c for c in self._check_again(checks) if _may_gain(before[c.site], c)]
            failed = []

    def _untried(self, history: CrawlHistory, found: list[CandidateUrl]) -> list[CandidateUrl]:
        urls = {candidate.url for candidate in found} - self._tried
        self._tried |= urls
        # Without its password, a site's 401 would be stored as the resource.
        settings, needed = self._archive.settings, history.password_seeds()
        lacking = (url for url in needed if not has_login(self._storage, settings, url))
        allowed = set(passwords.on_other_sites(urls, lacking))
        if left_out := len(urls - allowed):
            say(f"Left out for lack of a password: {counted(left_out, 'URL')}.")
        return [candidate for candidate in found if candidate.url in allowed]

    def _conduct(self, plan: CrawlPlan, failed: Sequence[CandidateUrl]) -> bool:
        """Whether the patch ran to its end."""
        if (seconds := self._deadline - time.monotonic()) <= 0:
            return False
        state = PatchState(_history(self._storage, self._crawl), failed)
        made = run_and_report(self._archive, plan, seconds=seconds, previous=state, index=False)
        self.made.append(made.name)
        return self._storage.crawl(made.name).state is CrawlState.COMPLETE

    def _check_again(self, checks: list[SiteCheck]) -> list[SiteCheck]:
        if not checks:
            return []
        from spiders.browser.errors import BrowserUnavailable
        from spiders.qa.job import QaJob, QaOptions

        archive = self._archive
        options = QaOptions(on_checked=say_checked, deadline=self._deadline)
        job = QaJob(self._storage, archive.settings, archive.command, self._crawl, options)
        say(f"Replaying {counted(len(checks), 'site')} again.")
        try:
            return job.check_again(checks)
        except BrowserUnavailable as error:
            say(f"They were not checked, so QA's results are those from before the patch. {error}")
            return []


def _may_gain(before: SiteCheck, after: SiteCheck) -> bool:
    """A site that gained nothing from a round has URLs that fail, or that differ at each visit."""
    has_gained = after.loaded > before.loaded or after.text_match > before.text_match
    return has_gained and bool(after.missing)


def _history(storage: Storage, crawl: Crawl) -> CrawlHistory:
    return CrawlHistory(storage, with_patches(storage.crawls(), crawl))


def _unfinished(storage: Storage, crawl: Crawl) -> Crawl | None:
    """A patch that has a queue. After `rebuild` none has, and its URLs are simply chosen again."""
    patches = with_patches(storage.crawls(), crawl)[1:]
    with storage.catalog.read() as connection:
        stopped = (each for each in patches if each.state is not CrawlState.COMPLETE)
        return next((each for each in stopped if runs.find(connection, each.uid)), None)


def _require_idle(storage: Storage, crawl: Crawl) -> None:
    """Two crawls of one site would each keep the delay, and so double the load on it."""
    with storage.catalog.read() as connection:
        progress = runs.progress(connection, crawl.uid)
    if progress and progress.workers:
        raise ArchiverError(f"The crawl {crawl.name!r} is still running. Patch it once it ends.")
