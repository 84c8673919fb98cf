"""Replay beside stock pywb with a CDXJ index, both serving the same WARC file."""

import http.client
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from archiver import Archive
from archiver.model.dates import to_timestamp
from benchmarks.harness import Bench, Figure, cpu_so_far, measure, peer, running
from tests.support.serving import Served
from tests.support.tools import free_port, listens, real_site, wait_until
from tests.support.warcs import Page, import_files, write_warc

WHEN = "20200101000000"
CAPTURES = 5000
#: The kernel counts CPU time in hundredths of a second, so a round must last many of them.
LEAST_CPU = 0.5


class Side:
    """A running server, asked over one kept-alive connection."""

    def __init__(self, pid: int, port: int) -> None:
        self._pid, self._port = pid, port
        self.bodies: dict[str, bytes] = {}

    def rate(self, paths: Sequence[str], *, once: bool = False) -> float:
        """Requests for each CPU-second of the server."""
        connection = http.client.HTTPConnection("127.0.0.1", self._port)
        started, count = cpu_so_far(self._pid), 0
        while not count or not (once or cpu_so_far(self._pid) - started >= LEAST_CPU):
            for path in paths:
                connection.request("GET", path)
                response = connection.getresponse()
                self.bodies[path] = response.read()
                assert response.status == 200, (path, response.status)
            count += len(paths)
        connection.close()
        return count / max(cpu_so_far(self._pid) - started, 0.01)


def run(bench: Bench) -> Iterator[Figure]:
    handbook = real_site("doc/debian-handbook/html")
    editions = sorted(handbook.glob("??-??"))[: bench.sized(4)]
    # Each round of first views gets hosts that neither server has been asked about.
    hosts = [f"round{number}" for number in range(bench.repeats)]
    rounds = [_pages(editions, host) for host in hosts]
    albums = [_images(editions, host) for host in hosts]
    history = _history(bench.sized(CAPTURES))
    warm_up = _pages(editions[:1], "warm")[:10]
    captures = [*(page for pages in rounds + albums for page in pages), *history, *warm_up]
    with _servers(bench, write_warc(bench.folder / "all.warc.gz", captures)) as (served, *sides):
        for side in sides:
            side.rate(_paths(warm_up, "mp_"), once=True)

        def compare(
            name: str, least: float, rate: Callable[[Side], float], gist: Callable[[bytes], object]
        ) -> Figure:
            for side in sides:
                side.bodies.clear()
            ours, theirs = bench.medians(lambda: rate(sides[0]), lambda: rate(sides[1]))
            for path, body in sides[0].bodies.items():
                assert gist(body) == gist(sides[1].bodies[path]), path
            detail = f"{ours:,.0f} requests a CPU-second against {theirs:,.0f}"
            return Figure(f"{name}, to pywb", ours / theirs, at_least=least, detail=detail)

        def first_views(batches: list[list[Page]], mode: str) -> Callable[[Side], float]:
            unseen = {side: iter(batches) for side in sides}
            return lambda side: side.rate(_paths(next(unseen[side]), mode), once=True)

        yield compare("Replay of an image, first view", 4, first_views(albums, "im_"), bytes)
        shown = _paths(albums[0][:100], "im_")
        yield compare("Replay of an image, repeat view", 4, lambda side: side.rate(shown), bytes)
        name = "Replay of a page, first view"
        yield compare(name, 1.5, first_views(rounds, "mp_"), _what_a_reader_sees)
        seen = _paths(rounds[0][:100], "mp_")
        yield compare(
            "Replay of a page, repeat view", 5, lambda s: s.rate(seen), _what_a_reader_sees
        )
        served.archive.rulebook.block(rounds[0][0].url, reason="a benchmark")
        assert served.get(seen[0]).status == 451
        chosen = random.Random(1).choices(history, k=20)
        near = [f"/web/{int(page.timestamp) + 7}id_/{page.url}" for page in chosen]
        name = f"Nearest capture of a URL with {len(history):,}"
        yield compare(name, 25, lambda side: side.rate(near), bytes)


@contextmanager
def _servers(bench: Bench, warc: Path) -> Iterator[tuple[Served, Side, Side]]:
    home, port = bench.scratch(), free_port()
    measure([peer("wb-manager"), "init", "web"], cwd=home)
    measure([peer("wb-manager"), "add", "web", warc], cwd=home)
    wayback = [peer("wayback"), "--bind", "127.0.0.1", "--port", str(port)]
    with Archive.create(bench.scratch() / "archive", "pt", "bench@example.org") as archive:
        import_files(archive, warc, crawl="bench")
        # A real archive has rules, and each request must be judged by them.
        for number in range(100):
            archive.rulebook.block(f"hidden{number}.pt", match="domain", reason="a benchmark")
        with Served(archive) as served, running(wayback, cwd=home) as stock:
            wait_until(lambda: listens(port), "pywb")
            yield served, Side(served.process.pid, served.replay_port), Side(stock.pid, port)


def _pages(editions: Sequence[Path], host: str) -> list[Page]:
    return [
        Page(f"http://{edition.name.lower()}.{host}.pt/{path.name}", path.read_bytes(), WHEN)
        for edition in editions
        for path in sorted(edition.glob("*.html"))
    ]


def _images(editions: Sequence[Path], host: str) -> list[Page]:
    return [
        Page(
            f"http://{host}.pt/{path.relative_to(edition.parent)}",
            path.read_bytes(),
            WHEN,
            mime="image/png",
        )
        for edition in editions
        for path in sorted(edition.rglob("*.png"))
    ]


def _history(count: int) -> list[Page]:
    days = (datetime(2005, 1, 1, tzinfo=UTC) + timedelta(number) for number in range(count))
    return [Page("http://daily.pt/", f"<p>{day}</p>", to_timestamp(day)) for day in days]


def _paths(pages: Sequence[Page], mode: str) -> list[str]:
    return [f"/web/{WHEN}{mode}/{page.url}" for page in pages]


def _what_a_reader_sees(html: bytes) -> object:
    """The page's words, and where in the archive each link and picture leads."""
    page = LexborHTMLParser(html)
    assert page.body and b"wombat.js" in html
    links = (
        node.attributes.get("href") or node.attributes["src"] for node in page.css("a[href], img")
    )
    return page.body.text().split(), [(link or "").split("/web/", 1)[-1] for link in links]
