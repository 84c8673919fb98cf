"""Text, links and the search index: `archiver index` beside a plain script."""

import re
import shutil
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from archiver import Archive, tables
from benchmarks.harness import Bench, Cost, Figure, measure, peer
from tests.support.tools import real_site
from tests.support.warcs import Page, import_files, write_warc

HOSTS = 78
#: Both sides must find the same pages by it.
WORD = "postfix"


def write_pages(path: Path, hosts: int) -> Path:
    """The handbook's editions under many host names, each page made distinct."""
    editions = sorted(p for p in real_site("doc/debian-handbook/html").iterdir() if p.is_dir())

    def pages() -> Iterator[Page]:
        for host in range(hosts):
            # The step spreads a small run over the languages too.
            for file in sorted(editions[host * 7 % len(editions)].glob("*.html")):
                mark = f"<p>site{host} {file.stem}</p></body>".encode()
                body = file.read_bytes().replace(b"</body>", mark)
                yield Page(f"http://site{host}.pt/{file.name}", body)

    return write_warc(path, pages())


def imported(bench: Bench, warc: Path) -> Path:
    with Archive.create(bench.scratch() / "archive", "pt", "bench@example.org", {}) as archive:
        import_files(archive, warc, crawl="handbook")
        return archive.root


def index_a_copy(bench: Bench, root: Path) -> tuple[Archive, Cost]:
    archive = Archive.open(shutil.copytree(root, bench.scratch() / "archive"))
    return archive, measure(archive.command("index"))


def check_same_work(archive: Archive, database: Path) -> int:
    """Gives the number of pages."""
    with closing(sqlite3.connect(database)) as theirs, tables.connect(archive) as ours:
        pages = theirs.execute("SELECT count(*) FROM pages").fetchone()
        assert pages == ours.execute("SELECT count(*) FROM documents WHERE text > ''").fetchone()
        query = (
            "SELECT source, target FROM links WHERE target LIKE 'http://site%' AND source <> target"
        )
        our_links = set(ours.execute("SELECT source_url, target_url FROM links").fetchall())
        their_links = set(theirs.execute(query))
        # Python's urljoin differs from a browser on a few malformed links.
        assert len(their_links & our_links) >= 0.999 * len(their_links) > 0
        query = "SELECT url FROM pages WHERE text MATCH ?"
        their_hits = {url for (url,) in theirs.execute(query, [WORD])}
    our_hits = {hit.url for hit in archive.search(WORD, limit=2 * len(their_hits))}
    # The script joins the words of neighbouring blocks, and reads Chinese as long words.
    assert len(their_hits & our_hits) >= 0.95 * len(their_hits) > 0
    return pages[0]


def queries_in(archive: Archive) -> list[str]:
    """Two words from the middle of each of a hundred Portuguese pages."""
    with tables.connect(archive) as db:
        query = "SELECT text FROM documents WHERE language = 'pt' ORDER BY document LIMIT 100"
        texts = [re.findall(r"[^\W\d_]{4,}", text) for (text,) in db.execute(query).fetchall()]
    return [" ".join(words[len(words) // 2 :][:2]) for words in texts]


def search_time(archive: Archive) -> float:
    """These pages are long, so most snippets are read from the WARC file."""
    times = []
    for query in queries_in(archive):
        started = time.process_time()
        archive.search(query)
        times.append(1000 * (time.process_time() - started))
    return statistics.median(times or [0])


def run(bench: Bench) -> Iterator[Figure]:
    warc = write_pages(bench.folder / "all.warc.gz", bench.sized(HOSTS))
    tenth = write_pages(bench.folder / "tenth.warc.gz", bench.sized(HOSTS // 10 + 1))
    roots = imported(bench, warc), imported(bench, tenth)
    script = Path(__file__).with_name("plain_indexer.py")
    rounds = []
    for _ in range(bench.repeats):
        (archive, whole), (_, part) = (index_a_copy(bench, root) for root in roots)
        database = bench.scratch() / "peer.sqlite"
        plain = measure([peer("python"), "-P", script, database, warc])
        rounds.append((whole.cpu, part.cpu, plain.cpu, whole.memory))
    ours, small, theirs, memory = map(statistics.median, zip(*rounds, strict=True))
    pages = check_same_work(archive, database)
    yield Figure(
        "Text, links and search index, to a plain script",
        theirs / ours,
        at_least=6,
        detail=f"{pages / ours:,.0f} against {pages / theirs:,.0f} pages a CPU-second, "
        f"on {pages:,} pages, in {memory:.0f} MB",
    )
    yield Figure("Index: time for ten times the pages", ours / small, at_most=12)
    sizes = {
        name: sum(path.stat().st_size for path in archive.root.glob(pattern) if path.is_file())
        for name, pattern in (("tables", "store/tables/**/*"), ("search", "search/**/*"))
    }
    parts = ", ".join(f"{name} {size / pages / 1000:.1f}" for name, size in sizes.items())
    total = sum(sizes.values()) / pages / 1000
    yield Figure("Index: size of tables and search", total, "kB a page", at_most=8, detail=parts)
    yield Figure("A page of results among these pages, median", search_time(archive), "ms of CPU")
