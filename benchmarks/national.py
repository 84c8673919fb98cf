"""The whole life of an archive at several sizes: the CPU time and peak memory of each step.

`--sizes` gives the numbers of captures. `--cluster` runs on S3, PostgreSQL, OpenSearch and Dask.
Each step's result is checked against what the generated web is known to hold.
"""

import json
import random
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import psutil

from archiver import Archive
from benchmarks.harness import Bench, Cost, Figure, cpu_so_far, measure, running
from benchmarks.national_web import GeneratedSite, sentences, sites
from tests.support import servers
from tests.support.cluster import Cluster
from tests.support.serving import Served
from tests.support.tools import free_port, listens, wait_until

#: The dates of the two crawls.
DATES = ("2003-04-01", "2003-05-31")
REQUESTS = 200
MAX_MEGABYTES = 2000
#: For ten times the captures.
MAX_GROWTH = 12


@dataclass(frozen=True)
class Deployment:
    """An archive's settings, and the processes that serve it."""

    settings: dict[str, str] = field(default_factory=dict)
    #: Dask's processes. They run our code, so they count as part of each step.
    workers: tuple[int, ...] = ()
    servers: dict[str, int] = field(default_factory=dict)


def run(bench: Bench) -> Iterator[Figure]:
    earlier: tuple[int, dict[str, float]] | None = None
    for size in map(bench.sized, bench.sizes):
        folder, spent, peak = bench.scratch(), {}, 0.0
        with _deployed(bench.cluster) as deployment:
            for step, work in _life(folder, size, deployment):
                cost, detail = _with_services(work, deployment)
                spent[step], peak = cost.cpu, max(peak, cost.memory)
                yield Figure(f"{size:,} captures: {step}", cost.cpu, "CPU-s", detail=detail)
                if step == "verify" and not bench.cluster:
                    yield from _disk_use(folder / "archive", size)
        name = f"{size:,} captures"
        yield Figure(f"{name}: all steps", sum(spent.values()), "CPU-s")
        yield Figure(f"{name}: the largest process", peak, "MB", at_most=MAX_MEGABYTES)
        if earlier:
            yield from _growth(*earlier, size, spent)
        earlier = size, spent
        shutil.rmtree(folder)


def _life(
    folder: Path, size: int, deployment: Deployment
) -> Iterator[tuple[str, Callable[[], Cost]]]:
    """Each step. The caller runs it before asking for the next."""
    web, port = sites(size), free_port()
    (seeds := folder / "seeds.txt").write_text("".join(f"{site.home}\n" for site in web))
    no_delays = {"crawl.min_delay": 0, "crawl.delay_factor": 0}
    settings = deployment.settings | no_delays | {"crawl.proxy": f"http://127.0.0.1:{port}"}

    def command(*words: str | Path, **expected: Any) -> Callable[[], Cost]:
        def checked() -> Cost:
            cost = measure(archive.command(*map(str, words)))
            found = json.loads(cost.output) if expected else {}
            assert {name: found[name] for name in expected} == expected, (words, found)
            return cost

        return checked

    with Archive.create(folder / "archive", "pt", "bench@example.org", settings) as archive:
        for visit, (step, start) in enumerate((("crawl", seeds), ("recrawl", "--after=first"))):
            with running(
                [sys.executable, "-m", "benchmarks.national_web", *map(str, (port, size, visit))]
            ) as server:
                wait_until(lambda: listens(port), "the generated web")
                date, name = f'crawl.simulated_date="{DATES[visit]}"', ("first", "second")[visit]
                yield step, command("-s", date, "crawl", start, "--crawl", name, "--no-index")
                assert server.poll() is None
            yield ("index", "index after the recrawl")[visit], command("index")
        yield "index with nothing new", command("index")
        yield "status", command("status")
        yield f"{REQUESTS} searches", lambda: _serve(archive, web, _search)
        yield f"{REQUESTS} replays", lambda: _serve(archive, web, _replay)
        pages = sum(site.pages for site in web if site.is_live(1))
        page = folder / "report.html"
        yield "web report", command("report", "web", "-o", page, "--json", contents=pages)
        yield "persistence report", command("report", "persistence", "-o", page)
        yield "verify", command("verify", "--json", whole=True)
        yield "refresh plan", command("refresh", "--plan")
        yield "export to CDXJ", command("export", "-o", index := folder / "all.cdxj")
        with index.open("rb") as lines:
            captures = sum(1 for _ in lines)
        assert abs(captures - size) <= size / 100, f"{captures:,} captures were made"
        # Last, since it clears the tables and the search index.
        yield (
            "rebuild of the catalog",
            command("rebuild", "--no-index", "--json", captures=captures),
        )


Request = Callable[[Served, GeneratedSite, int, str], None]


def _serve(archive: Archive, web: list[GeneratedSite], request: Request) -> Cost:
    """The server's cost for requests about random pages, without its start."""
    generator = random.Random(1)
    words = re.findall(r"\w{4,}", " ".join(sentences("pt")))
    with Served(archive) as served:
        request(served, web[0], 0, words[0])
        cpu, started = cpu_so_far(served.process.pid), time.monotonic()
        for site in generator.choices(web, [site.pages for site in web], k=REQUESTS):
            page = generator.randrange(site.pages)
            request(served, site, 0 if site.is_copy(page) else page, generator.choice(words))
        cpu, pid = cpu_so_far(served.process.pid) - cpu, served.process.pid
        return Cost(cpu, time.monotonic() - started, _peak_megabytes(pid))


def _search(served: Served, site: GeneratedSite, page: int, word: str) -> None:
    """Half of the searches are for a word of one page, and half for a word of the language."""
    if page % 2:
        assert site.url(page, 0)[7:30] in (found := served.get("/search", q=site.word(page))).text
    else:
        found = served.get("/search", q=word)
    assert found.status == 200, found.url


def _replay(served: Served, site: GeneratedSite, page: int, _word: str) -> None:
    shown = served.get(f"/web/20030401mp_/{site.url(page, 0)}", follow=True)
    assert shown.status == 200 and site.word(page) in shown.text, shown.url


@contextmanager
def _deployed(on_cluster: bool) -> Iterator[Deployment]:
    if not on_cluster:
        yield Deployment()
        return
    with ExitStack() as stack:
        kinds = {
            "store.url": servers.SeaweedFS,
            "catalog.url": servers.PostgreSQL,
            "search.url": servers.OpenSearch,
        }
        started = {key: stack.enter_context(kind()) for key, kind in kinds.items()}
        dask = stack.enter_context(Cluster())
        yield Deployment(
            {key: server.new_url() for key, server in started.items()}
            | {"compute.scheduler": dask.address},
            tuple(process.pid for process in (dask.scheduler, *dask.workers)),
            {type(server).__name__: server.process.pid for server in started.values()},
        )


def _with_services(work: Callable[[], Cost], deployment: Deployment) -> tuple[Cost, str]:
    """A step's cost with that of Dask's processes, and a description that adds the servers'."""
    before = {pid: cpu_so_far(pid) for pid in (*deployment.workers, *deployment.servers.values())}
    cost = work()
    spent = {pid: cpu_so_far(pid) - cpu for pid, cpu in before.items()}
    on_dask = sum(spent[pid] for pid in deployment.workers)
    cost = replace(
        cost,
        cpu=cost.cpu + on_dask,
        memory=max([cost.memory, *map(_peak_megabytes, deployment.workers)]),
    )
    others = [f"{name} {spent[pid]:,.1f} CPU-s" for name, pid in deployment.servers.items()]
    # Dask uses some CPU time while it is idle too.
    own = [f"Dask's share {on_dask:,.1f} CPU-s"] if deployment.workers else []
    return cost, "; ".join([f"{cost.memory:,.0f} MB", f"{cost.wall:,.1f} s elapsed", *own, *others])


def _peak_megabytes(pid: int) -> float:
    """Of the largest of a running process and its children, since each started."""
    family = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    states = "".join(Path(f"/proc/{each}/status").read_text() for each in family)
    return max(map(int, re.findall(r"VmHWM:\s*(\d+)", states))) / 1024


def _disk_use(root: Path, size: int) -> Iterator[Figure]:
    patterns = {
        "WARC files and manifests": "store/warcs/**/*",
        "catalog": "catalog.sqlite",
        "tables": "store/tables/**/*",
        "search index": "search/**/*",
    }
    for part, pattern in patterns.items():
        used = sum(path.stat().st_size for path in root.glob(pattern) if path.is_file())
        yield Figure(f"{size:,} captures: {part}", used / size, "bytes a capture")


def _growth(
    small: int, before: dict[str, float], large: int, after: dict[str, float]
) -> Iterator[Figure]:
    most, name = MAX_GROWTH * large / small / 10, f"CPU at {large:,} captures, to {small:,}"
    for step, cpu in after.items():
        yield Figure(f"{name}: {step}", cpu / before[step], at_most=most)
    yield Figure(f"{name}: all steps", sum(after.values()) / sum(before.values()), at_most=most)
