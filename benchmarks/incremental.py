"""What `index` and `status` cost in an archive, beside one that is a hundred times as large."""

import json
import random
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import islice

from archiver import Archive
from benchmarks.harness import Bench, Figure, measure
from tests.support.searching import page
from tests.support.warcs import Page, add_pages

SMALL, TIMES = 500, 100
NEW_PAGES, PAGES_A_SITE, LINKS_A_PAGE = 100, 50, 12
WORDS = [f"{a}{b}{c}" for a in "bcdfglmnprstv" for b in "aeiou" for c in ("la", "do", "ra", "nte")]


def invented(number: int, pages: int, when: str) -> Page:
    """A short page. Most of its links stay on its site."""
    chance, site = random.Random(f"{number} {when}"), number // PAGES_A_SITE
    links = []
    for _ in range(LINKS_A_PAGE):
        near = site * PAGES_A_SITE + chance.randrange(PAGES_A_SITE)
        target = near if chance.random() < 0.9 else chance.randrange(pages)
        links.append(f"<a href={url(target)}>{WORDS[target % len(WORDS)]}</a>")
    text = " ".join(chance.choices(WORDS, k=60))
    return page(url(number), f"<p>{text}</p>{' '.join(links)}", title=f"Página {number}", when=when)


def url(number: int) -> str:
    return f"http://s{number // PAGES_A_SITE}.pt/{number}"


def indexed(bench: Bench, pages: int, pages_a_file: int) -> Archive:
    # CLD2 is unsure of invented words, and langdetect's time would hide all else.
    settings = {"index.language_detector": "cld2"}
    archive = Archive.create(bench.scratch() / "archive", "pt", "bench@example.org", settings)
    all_pages = (invented(number, pages, "2020") for number in range(pages))
    while some := list(islice(all_pages, pages_a_file)):
        add_pages(archive, "first", some)
    measure(archive.command("index"))
    archive.close()
    return archive


def after_new_pages(bench: Bench, original: Archive, pages: int, *options: str) -> float:
    """Half are at new URLs, and half are new versions of pages from all over the archive."""
    numbers = random.Random(1).sample(range(pages), NEW_PAGES // 2)
    numbers += range(pages, pages + NEW_PAGES // 2)
    with Archive.open(shutil.copytree(original.root, bench.scratch() / "archive")) as archive:
        add_pages(archive, "second", [invented(number, pages, "202007") for number in numbers])
        cost = measure(archive.command("index", "--json", *options))
        assert archive.unrestricted.search.count("crawl:second") == NEW_PAGES
    assert json.loads(cost.output)["files"] == 1
    shutil.rmtree(archive.root)
    return cost.cpu


def cpu(archive: Archive, command: str) -> float:
    return measure(archive.command(command)).cpu


def run(bench: Bench) -> Iterator[Figure]:
    pages = max(bench.sized(SMALL), NEW_PAGES)
    small, large = indexed(bench, pages, pages), indexed(bench, pages * TIMES, pages)
    sides = {
        "`index` with nothing new": (partial(cpu, small, "index"), partial(cpu, large, "index")),
        # In the small archive a link analysis would be due, and its cost would flatter the ratio.
        f"`index` after {NEW_PAGES} new pages": (
            partial(after_new_pages, bench, small, pages, "--no-links"),
            partial(after_new_pages, bench, large, pages * TIMES),
        ),
        "`status`": (partial(cpu, small, "status"), partial(cpu, large, "status")),
    }
    for name, both in sides.items():
        less, more = bench.medians(*both)
        yield Figure(
            f"{name}: CPU at {TIMES} times the archive",
            more / less,
            at_most=2,
            detail=f"{more:.2f} s on {pages * TIMES:,} pages against {less:.2f} on {pages:,}",
        )
    whole = measure(large.command("index", "--links"))
    yield Figure(
        "Link analysis, and comparing every URL with the index",
        whole.cpu / (pages * TIMES) * 1e6,
        "µs of CPU a page",
        detail=f"{pages * TIMES:,} pages of {LINKS_A_PAGE} links, in {whole.memory:.0f} MB",
    )
