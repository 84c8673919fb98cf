"""Search by meaning: what a page costs, and finding it by its title in another language."""

import time
from collections.abc import Iterator

from archiver import Archive
from benchmarks.harness import Bench, Figure
from benchmarks.relevance import cranfield, cranfield_pages, indexed, unique_titles
from pipelines import indexing
from tests.support.models import MODEL
from tests.support.tools import real_site
from tests.support.warcs import Page


def run(bench: Bench) -> Iterator[Figure]:
    pages = cranfield_pages()
    with indexed(bench.scratch(), pages) as plain, with_model(plain) as archive:
        started = time.process_time()
        indexing.index(archive.storage, archive.settings)
        spent = time.process_time() - started
        yield Figure("CPU time to embed a page", 1000 * spent / len(pages), " ms")
        size = sum(path.stat().st_size for path in archive.root.glob("vectors/*/*"))
        yield Figure("Vector index, for a page", size / len(pages), " bytes")
        yield cranfield(archive, at_least=1.15)
    yield across_languages(bench)


def with_model(archive: Archive) -> Archive:
    return Archive.open(archive.root, {"search.model": MODEL, "compute.workers": 1})


def handbook(language: str) -> list[Page]:
    paths = sorted(real_site(f"doc/debian-handbook/html/{language}").glob("*.html"))
    return [Page(f"http://manual.pt/{path.name}", path.read_bytes()) for path in paths]


def across_languages(bench: Bench) -> Figure:
    """The Portuguese handbook is searched for its English titles, without their section numbers."""
    pages = handbook("pt-BR")
    translated = unique_titles(pages)
    asked = {
        url: title.partition(". ")[2] or title
        for url, title in unique_titles(handbook("en-US")).items()
        if title != translated.get(url)
    }

    def share(archive: Archive) -> float:
        hits = {url: archive.search(title, limit=3) for url, title in asked.items()}
        return 100 * sum(url in [hit.url for hit in hits[url]] for url in asked) / len(asked)

    with indexed(bench.scratch(), pages) as plain, with_model(plain) as archive:
        indexing.index(archive.storage, archive.settings)
        detail = f"{share(plain):.0f}% by words alone; {len(asked)} titles, {len(pages)} pages"
        name = "An English title finds its Portuguese page among the first three"
        return Figure(name, share(archive), "%", detail=detail)
