"""A page of results among a million versions, beside SQLite FTS5's top ten.

The versions are made of real Portuguese sentences, and written straight into the search index.
Times are the CPU's, for one query at a time.
"""

import hashlib
import math
import random
import re
import sqlite3
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from itertools import count, islice
from pathlib import Path
from urllib.parse import urlencode

import psutil
from selectolax.lexbor import LexborHTMLParser

from archiver import Archive
from archiver.model import dates
from archiver.model.rules import Visitor
from archiver.search.query.syntax import Word
from archiver.search.query.version import PageVersion, VersionCapture
from archiver.spill import batches
from benchmarks.harness import Bench, Figure
from pipelines.indexing.search.entries import StaleVersion, VersionText, entries
from pipelines.indexing.search.writer import open_writer
from tests.support.serving import Served, get
from tests.support.tools import real_site

VERSIONS = 1_000_000
QUERIES = 200
SITES = 20_000
SENTENCES_A_PAGE = 6
#: About as many as `index` writes for each commit, so that the index has as many segments.
VERSIONS_A_COMMIT = 50_000
#: versions: the share of pages that have so many
HISTORIES = {1: 0.6, 2: 0.2, 4: 0.12, 10: 0.079, 500: 0.001}


@dataclass(frozen=True)
class Invented:
    page: int
    #: How many versions its page has.
    versions: int
    seen: datetime
    title: str
    text: str


def run(bench: Bench) -> Iterator[Figure]:
    size = bench.sized(VERSIONS)

    def make(folder: Path) -> None:
        with Archive.create(folder / "archive", "pt", "benchmarks@example.org") as archive:
            write_index(archive, invented(size))
        fts5(folder / "fts5.sqlite", invented(size)).close()

    folder = bench.input(f"searching-{size}", make)
    with Archive.open(folder / "archive") as archive:
        yield from compare(archive, sqlite3.connect(folder / "fts5.sqlite"), size)


def compare(archive: Archive, peer: sqlite3.Connection, size: int) -> Iterator[Figure]:
    queries = typed(archive, size)
    searcher = archive.view(Visitor()).search
    for query in queries[:20]:
        # In quotes a word is not stemmed, so both sides must find the very same versions.
        (theirs,) = peer.execute("SELECT count(*) FROM pages(?)", [quoted(query)]).fetchone()
        assert searcher.count(quoted(query), versions=True) == theirs > 0, query
    peer_side = partial(top_ten, peer)
    for name, facets in (("A page of results", False), ("With facets too", True)):
        other, ours = timed(
            [peer_side, lambda q, f=facets: searcher.search(q, per_site=2, facets=f).hits], queries
        )
        for where, place, aim in (("the median", 49, 1.5), ("the 95th percentile", 94, 10)):
            yield Figure(
                f"{name}, to FTS5's top ten, at {where}",
                other[place] / ours[place],
                at_least=None if facets else aim,
                detail=f"{ours[place]:.1f} ms against {other[place]:.1f}; {size:,} versions",
            )
    yield memory(archive, queries)


def top_ten(peer: sqlite3.Connection, query: str) -> list[object]:
    best = "SELECT rowid, title FROM pages(?) ORDER BY rank LIMIT 10"
    return peer.execute(best, [quoted(query)]).fetchall()


def timed(
    sides: Sequence[Callable[[str], Sequence[object]]], queries: Sequence[str]
) -> list[list[float]]:
    """Each side's percentiles, in milliseconds. They take turns, so the load affects all alike."""
    times: list[list[float]] = [[] for _ in sides]
    for query in queries:
        for ask, own in zip(sides, times, strict=True):
            started = time.process_time()
            assert ask(query), query
            own.append(1000 * (time.process_time() - started))
    return [statistics.quantiles(own, n=100) for own in times]


def memory(archive: Archive, queries: Sequence[str]) -> Figure:
    """Without the pages of the index's files, which the system takes back when it needs them."""
    with Served(archive, {"serve.workers": 1}) as served:
        most = 0
        for query in queries:
            assert get(f"{served.portal}/search?{urlencode({'q': query})}").status == 200
            workers = psutil.Process(served.process.pid).children(recursive=True)
            used = [worker.memory_info() for worker in workers]
            most = max(most, *(each.rss - each.shared for each in used))
    return Figure("The serving process's own memory", most / 1e6, "MB", at_most=1000)


@cache
def sentences() -> list[str]:
    folders = real_site("libreoffice/help/pt"), real_site("doc/debian-handbook/html/pt-BR")
    found = set()
    for path in (path for folder in folders for path in folder.rglob("*.html")):
        for block in LexborHTMLParser(path.read_bytes()).css("p, div.para"):
            found.update(re.split(r"(?<=\.) ", " ".join(block.text().split())))
    return sorted(s for s in found if 40 < len(s) < 300 and re.fullmatch(r"[ -~À-ÿ]*", s))


def invented(size: int) -> Iterator[Invented]:
    """The same each time. Each version of a page differs from the last by one sentence."""
    chance, pool = random.Random(1), sentences()

    def versions(page: int) -> Iterator[Invented]:
        title = " ".join(chance.choice(pool).split()[:6])
        text = chance.choices(pool, k=SENTENCES_A_PAGE)
        (length,) = chance.choices(list(HISTORIES), list(HISTORIES.values()))
        seen = datetime(2000, 1, 1, tzinfo=UTC) + timedelta(chance.uniform(0, 5000))
        for _ in range(length):
            yield Invented(page, length, seen, title, " ".join(text))
            text[chance.randrange(len(text))] = chance.choice(pool)
            seen += timedelta(chance.uniform(1, 4000 / length))

    return islice((version for page in count() for version in versions(page)), size)


def typed(archive: Archive, size: int) -> list[str]:
    """One to three neighbouring words of some version: common words as often as text has them."""
    chance, is_stop_word = random.Random(2), archive.search_index.lexicon().is_stop_word
    queries = []
    for version in chance.choices(list(invented(min(size, 20_000))), k=QUERIES):
        found = re.findall(r"[^\W_]+", version.text.lower())
        words = [w for w in found if w.isalpha() and w[2:] and not is_stop_word(Word(w))]
        start = chance.randrange(len(words) - 2)
        queries.append(" ".join(words[start : start + chance.choice((1, 2, 2, 3))]))
    return queries


def quoted(query: str) -> str:
    return " ".join(f'"{word}"' for word in query.split())


def address(page: int) -> tuple[str, str, str]:
    """A page's host, URL and key. A few sites have most of the pages."""
    name = f"s{int(SITES ** (page * 0.618034 % 1))}"
    return f"{name}.pt", f"http://{name}.pt/p{page}", f"pt,{name})/p{page}"


def write_index(archive: Archive, versions: Iterator[Invented]) -> None:
    settings = archive.settings.search
    stale = (_stale(n, version, settings.persistence) for n, version in enumerate(versions))
    with open_writer(archive.root, settings) as writer:
        for some in batches(stale, VERSIONS_A_COMMIT):
            for entry in entries(some):
                writer.put(entry, replacing=False)
            writer.commit()


def _stale(number: int, version: Invented, persistence: float) -> StaleVersion:
    _, url, key = address(version.page)
    sha256 = hashlib.sha256(b"%d" % number).hexdigest()
    seen = VersionCapture(dates.to_timestamp(version.seen), url, "invented", "domain", sha256[:32])
    return PageVersion(
        **{"stamp": int(sha256[:15], 16), "urlkey": key, "sha256": sha256, "title": version.title},
        **{"mime": "text/html", "language": "pt", "stemming": "portuguese", "captures": (seen,)},
        **{"size": len(version.text), "anchors": (), "pagerank": 0},
        persistence=persistence * math.log(version.versions, max(HISTORIES)),
    ), VersionText(text=version.text, menus="", headings="", meta="", anchors=[], links="")


def fts5(path: Path, versions: Iterator[Invented]) -> sqlite3.Connection:
    peer = sqlite3.connect(path)
    with peer:
        peer.execute("CREATE VIRTUAL TABLE pages USING fts5(title, text)")
        peer.executemany("INSERT INTO pages VALUES (?, ?)", ((v.title, v.text) for v in versions))
        peer.execute("INSERT INTO pages(pages) VALUES ('optimize')")
    return peer
