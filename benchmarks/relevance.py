"""How well search ranks: on Cranfield beside SQLite FTS5, and for titles on the Debian sites."""

import csv
import html
import json
import math
import re
import sqlite3
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from archiver import Archive
from benchmarks.harness import Bench, Figure
from tests.support.tools import public_data, real_site
from tests.support.warcs import Page, add_pages

#: host: (a folder of the Debian sites, its pages)
SITES = {
    "manual.pt": ("doc/debian-handbook/html/pt-BR", "*.html"),
    "handbook.org": ("doc/debian-handbook/html/en-US", "*.html"),
    "referencia.pt": ("debian-reference", "*.pt.html"),
    "instalar.pt": ("doc/installation-guide-amd64/pt", "*.html"),
    "instalare.ro": ("doc/installation-guide-amd64/ro", "*.html"),
    "ajuda.pt": ("libreoffice/help/pt", "**/*.html"),
    "python.org": ("doc/python3.11/html", "**/*.html"),
}


def run(bench: Bench) -> Iterator[Figure]:
    with indexed(bench.scratch(), cranfield_pages()) as archive:
        yield cranfield(archive)
    pages = list(debian_pages(bench))
    with indexed(bench.scratch(), pages) as archive:
        yield titles(archive, pages)


def indexed(folder: Path, pages: Sequence[Page]) -> Archive:
    archive = Archive.create(folder, "pt", "benchmarks@example.org")
    add_pages(archive, "pages", pages, index=True)
    return archive


def records(name: str) -> list[dict]:
    return list(map(json.loads, public_data(f"cranfield/{name}").read_text().splitlines()))


def cranfield_pages() -> list[Page]:
    return [
        Page(
            f"http://cranfield.pt/{paper['id']}",
            f"<title>{html.escape(paper['title'])}</title><p>{html.escape(paper['text'])}",
        )
        for paper in records("docs.jsonl")
    ]


def cranfield(archive: Archive, at_least: float = 1.08) -> Figure:
    """Each query is typed as the sentence that it is. FTS5 gets its words joined by OR.

    Ranking was tuned on the other half of the queries.
    """
    peer = sqlite3.connect(":memory:")
    peer.execute("CREATE VIRTUAL TABLE papers USING fts5(title, text, tokenize=porter)")
    insert = "INSERT INTO papers (rowid, title, text) VALUES (:id, :title, :text)"
    peer.executemany(insert, records("docs.jsonl"))
    gains: dict[int, dict[int, int]] = defaultdict(dict)
    for row in csv.DictReader(public_data("cranfield/qrels.tsv").open(), delimiter="\t"):
        gains[int(row["query"])][int(row["doc"])] = max(int(row["gain"]), 0)
    ours, theirs = [], []
    for query in records("queries.jsonl")[1::2]:
        words = " OR ".join(re.findall(r"[a-z0-9]+", query["text"]))
        ranked = [int(hit.url.rpartition("/")[2]) for hit in archive.search(query["text"])]
        rows = peer.execute("SELECT rowid FROM papers(?) ORDER BY rank LIMIT 10", [words])
        ours.append(ndcg(ranked, gains[query["id"]]))
        theirs.append(ndcg([paper for (paper,) in rows], gains[query["id"]]))
    mine, other = statistics.mean(ours), statistics.mean(theirs)
    detail = f"{mine:.3f} against {other:.3f}, over {len(ours)} queries"
    ranking = "with a model" if archive.settings.search.model else "by words"
    name = f"nDCG@10 on Cranfield {ranking}, to FTS5 with Porter"
    return Figure(name, mine / other, at_least=at_least, detail=detail)


def ndcg(ranked: Sequence[int], gains: Mapping[int, int]) -> float:
    def discounted(values: Sequence[int]) -> float:
        return sum(gain / math.log2(place + 2) for place, gain in enumerate(values[:10]))

    best = discounted(sorted(gains.values(), reverse=True))
    return discounted([gains.get(paper, 0) for paper in ranked]) / best


def debian_pages(bench: Bench) -> Iterator[Page]:
    for host, (folder, pattern) in SITES.items():
        root = real_site(folder)
        paths = sorted(root.glob(pattern))
        for path in paths[: bench.sized(len(paths))]:
            yield Page(f"http://{host}/{path.relative_to(root)}", path.read_bytes())


def unique_titles(pages: Sequence[Page]) -> dict[str, str]:
    """By URL, the titles that no other page has."""
    found = {}
    for page in pages:
        if title := LexborHTMLParser(page.payload).css_first("title"):
            found[page.url] = " ".join(title.text().split())
    uses = Counter(title.casefold() for title in found.values())
    return {url: title for url, title in found.items() if title and uses[title.casefold()] == 1}


def titles(archive: Archive, pages: Sequence[Page]) -> Figure:
    """Each title is typed as it stands, with whatever looks like an operator in it."""
    asked = unique_titles(pages)
    first = sum(
        [hit.url for hit in archive.search(title, limit=1)] == [url] for url, title in asked.items()
    )
    detail = f"{first:,} of {len(asked):,} unique titles, among {len(pages):,} pages"
    return Figure("A title finds its page first", 100 * first / len(asked), "%", 99, detail=detail)
