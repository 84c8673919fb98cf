"""Starting or resuming a crawl: its record, its config and its seeds."""

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, count

import sqlalchemy as sa

from archiver.catalog import crawls, runs
from archiver.catalog.runs import CrawlRun
from archiver.errors import UsageError
from archiver.model import dates
from archiver.model.crawl import Crawl, CrawlKind, CrawlState, check_name
from archiver.model.progress import CrawlConfig, Exclusion
from archiver.ops.sites.profiles import has_login, require_logins
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.warc.writer import timestamp_at
from spiders.fetch import guard
from spiders.frontier import exclusions
from spiders.frontier.crawl_log import CrawlClock
from spiders.frontier.url_batches import UrlBatches
from spiders.scope.claims import CandidateUrl, ScopeClaim, ScopeState, cached
from spiders.scope.rules import ScopeType
from spiders.seeds import passwords
from spiders.seeds.lists import Seed
from spiders.seeds.passwords import SiteCredential

_FEW_SEEDS = 1000
_KINDS = {kind: f"a {kind}" for kind in CrawlKind} | {
    CrawlKind.IMPORT: "an import",
    CrawlKind.SAVE: "a month's saved pages",
}


def endpoint_of(url: str) -> str:
    return "{} {}".format(*guard.endpoint(url))


def is_among_endpoints(url: str, endpoints: tuple[str, ...]) -> bool:
    try:
        return endpoint_of(url) in endpoints
    except ValueError:
        # The download handler logs an invalid URL as failed.
        return False


class SeedList:
    """Seeds in compressed batches, so that millions take little memory."""

    def __init__(self, candidates: Iterable[CandidateUrl] = ()) -> None:
        self.count = 0
        self.credentials: tuple[SiteCredential, ...] = ()
        self.private: set[str] = set()
        #: The URLs, as far as the first `_FEW_SEEDS`.
        self.first: list[str] = []
        self.batches = UrlBatches()
        self._hash = hashlib.sha256()
        for candidate in candidates:
            self.count += 1
            if self.count <= _FEW_SEEDS:
                self.first.append(candidate.url)
            self._hash.update(candidate.url.encode())
            self.batches.add(candidate)
            if candidate.scope_state.has(ScopeClaim.SEED) and guard.names_private_address(
                candidate.url
            ):
                self.private.add(endpoint_of(candidate.url))

    @classmethod
    def of(cls, seeds: Iterable[Seed], more: Iterable[CandidateUrl] = ()) -> "SeedList":
        """Build it from parsed seeds, keeping their passwords apart from their URLs."""
        credentials: dict[str, SiteCredential] = {}

        def candidates() -> Iterator[CandidateUrl]:
            for seed in seeds:
                if seed.credential:
                    credentials[seed.url] = seed.credential
                yield seed_candidate(seed)

        made = cls(chain(candidates(), more))
        made.credentials = tuple(credentials.values())
        return made

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:32]


@dataclass(frozen=True, slots=True, kw_only=True)
class CrawlPlan:
    """What the operator asked for. None leaves a choice as it was, or at its default."""

    seeds: SeedList = dataclasses.field(default_factory=SeedList)
    name: str | None = None
    series: str | None = None
    kind: CrawlKind = CrawlKind.CRAWL
    extent: ScopeType | None = None
    max_pages: int | None = None
    max_bytes: int | None = None
    #: For a patch, the uid of the crawl that it completes.
    patch_of: str | None = None
    #: The name of the collection whose seeds these are. The crawl's record leaves it out.
    collection: str | None = None


def seed_candidate(seed: Seed, wider: ScopeClaim = ScopeClaim.NONE) -> CandidateUrl:
    """`wider` is the claim of a seed that has a scope of its own."""
    is_www = seed.url.startswith("https://www.")
    return CandidateUrl(seed.url, _seed_state(seed.bare, is_www, wider))


@cached
def _seed_state(is_bare: bool, is_www: bool, wider: ScopeClaim) -> ScopeState:
    spelling = ScopeClaim.BARE_WWW if is_www else ScopeClaim.BARE
    return ScopeState(ScopeClaim.SEED | wider | (spelling if is_bare else ScopeClaim.NONE), 0)


def begin(
    storage: Storage, settings: Settings, plan: CrawlPlan
) -> tuple[Crawl, CrawlRun | None, bool]:
    """Start or resume. Returns the crawl, its run unless it is complete, and whether it is new."""
    for name, what in ((plan.name, "crawl"), (plan.series, "series")):
        if name is not None:
            check_name(name, what)
    storage.writable_stores()
    if 0 < plan.seeds.count <= _FEW_SEEDS:
        require_logins(storage, settings, plan.seeds.first)
    # One transaction, so that two processes which start at once make one crawl between them.
    with storage.catalog.write() as connection:
        runs.one_at_a_time(connection)
        earlier = _earlier(connection, plan)
        crawl = earlier or new_crawl(settings, connection, plan)
        _check(crawl, plan)
        if earlier is None:
            crawls.save(connection, crawl)
        run = _configure_run(connection, crawl, plan)
        if run and not run.closed:
            is_recorded = partial(has_login, storage, settings)
            passwords.require(crawl.name, run.config, plan.seeds.credentials, is_recorded)
    if run and not run.closed:
        # Always, since a process killed just here has left the store without the record.
        crawl = dataclasses.replace(crawl, state=CrawlState.RUNNING, finished=None)
        storage.save_crawl(exclusions.recorded(crawl, run.config.exclusions))
    return crawl, run, earlier is None


def _check(crawl: Crawl, plan: CrawlPlan) -> None:
    if crawl.kind is not plan.kind:
        raise UsageError(
            f"{crawl.name!r} names {_KINDS[crawl.kind]}. Give another name with --crawl."
        )
    if plan.series not in (None, crawl.series):
        raise UsageError(
            f"The crawl {crawl.name!r} is in the series {crawl.series!r}. Leave out --series."
        )


def add_seeds(connection: sa.Connection, crawl_uid: str, seeds: SeedList) -> CrawlRun | None:
    """Queue seeds. Returns None if the crawl is complete."""

    def note(config: CrawlConfig) -> CrawlConfig:
        lists = tuple(dict.fromkeys([*config.seed_lists, seeds.digest]))
        private = tuple(sorted({*config.private_seeds, *seeds.private}))
        return dataclasses.replace(config, seed_lists=lists, private_seeds=private)

    run = runs.find(connection, crawl_uid, lock=True)
    if run is None or run.closed:
        return None
    _record_password_seeds(connection, run, seeds)
    seeds.batches.post(connection, run.id)
    return runs.edit_config(connection, crawl_uid, note)


def _record_password_seeds(connection: sa.Connection, run: CrawlRun, seeds: SeedList) -> None:
    """Record which seeds need a password, unless workers that lack it would fetch them."""
    given = (credential.url for credential in seeds.credentials)
    if not (new := passwords.on_other_sites(given, run.config.password_seeds)):
        return
    if runs.progress_of(connection, run).workers:
        raise UsageError(
            f"{new[0]} has a password, which cannot reach workers that are already running, since "
            "passwords are never stored. No seed was added.\n"
            "Stop the crawl, then add the seeds and resume it."
        )
    needed = (*run.config.password_seeds, *new)
    runs.edit_config(
        connection, run.crawl_uid, lambda o: dataclasses.replace(o, password_seeds=needed)
    )


def _earlier(connection: sa.Connection, plan: CrawlPlan) -> Crawl | None:
    """The crawl of that name. With no name, an unfinished one that the same command began."""
    if plan.name is not None:
        return crawls.named(connection, plan.name)
    wanted = (True, (plan.seeds.digest,), plan.extent or ScopeType.NATIONAL)
    for crawl in reversed(crawls.every(connection)):
        is_open = crawl.state in (CrawlState.RUNNING, CrawlState.INTERRUPTED)
        is_alike = crawl.kind is plan.kind and plan.series in (None, crawl.series)
        run = runs.find(connection, crawl.uid) if is_open and is_alike else None
        if run and (run.config.unnamed, run.config.seed_lists[:1], run.config.scope) == wanted:
            return crawl
    return None


def new_crawl(settings: Settings, connection: sa.Connection, plan: CrawlPlan) -> Crawl:
    """The record of a crawl that begins now. The caller saves it."""
    if not plan.seeds.count:
        named = (
            f"There is no crawl named {plan.name!r} to resume, and there" if plan.name else "There"
        )
        raise UsageError(f"{named} are no seeds. Give a URL, a file of them, or --after CRAWL.")
    extent = plan.extent or ScopeType.NATIONAL
    started = timestamp_at(CrawlClock(settings.crawl.simulated_date)())
    series = "domain" if extent is ScopeType.NATIONAL else "sites"
    saved = settings.model_dump(mode="json", include={"scope", "crawl"})
    proxy = saved["crawl"]["proxy"]
    saved["crawl"]["proxy"] = proxy and proxy.rpartition("@")[2]
    if plan.patch_of:
        saved["patch_of"] = plan.patch_of
    crawl = Crawl.new(
        plan.name or _name_by_date(connection, started),
        plan.series or (plan.kind.value if plan.kind.is_partial else series),
        plan.kind,
        started=started,
        settings={"extent": extent.value, **saved},
    )
    return exclusions.recorded(crawl, exclusions.inherited(crawls.every(connection), crawl))


def _name_by_date(connection: sa.Connection, timestamp: str) -> str:
    taken = {crawl.name for crawl in crawls.every(connection)}
    name = dates.readable(timestamp).replace(" ", "-").replace(":", "")
    spares = (f"{name}-{number}" for number in count(2))
    return next(each for each in chain([name], spares) if each not in taken)


def _configure_run(connection: sa.Connection, crawl: Crawl, plan: CrawlPlan) -> CrawlRun | None:
    run, seeds = runs.find(connection, crawl.uid), plan.seeds
    if crawl.state is CrawlState.COMPLETE or (run and run.closed):
        if seeds.count and not (run and seeds.digest in run.config.seed_lists):
            raise UsageError(
                f"The crawl {crawl.name!r} is complete, and takes no more seeds. Give another name."
            )
        return run
    extent = crawl.settings.get("extent", ScopeType.NATIONAL)
    if plan.extent not in (None, extent):
        raise UsageError(f"The crawl {crawl.name!r} has the scope {extent}. Leave out --scope.")
    if run is None:
        if not seeds.count:
            raise UsageError(f"This catalog has no queue for {crawl.name!r}. Give its seeds again.")
        config = CrawlConfig(
            scope=extent, unnamed=plan.name is None, exclusions=Exclusion.of_crawl(crawl)
        )
        runs.begin(connection, crawl.uid, config)
    if seeds.count and not (run and seeds.digest in run.config.seed_lists):
        add_seeds(connection, crawl.uid, seeds)
    elif run:
        _record_password_seeds(connection, run, seeds)

    def limit(config: CrawlConfig) -> CrawlConfig:
        # A limit that ended the crawl holds again only if it is given again.
        was = CrawlConfig(scope=extent) if crawl.state is CrawlState.BOUNDED else config
        pages, size = plan.max_pages or was.max_pages, plan.max_bytes or was.max_bytes
        return dataclasses.replace(config, max_pages=pages, max_bytes=size)

    return runs.edit_config(connection, crawl.uid, limit)
