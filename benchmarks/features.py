"""What languages, questions, pictures, media and places cost with default settings.

Timers around their calls give their shares of one process's CPU time. A share holds on a busy
machine, where two runs that follow each other can differ by more than it.
"""

import pkgutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from archiver import Archive
from benchmarks.harness import Bench, Figure
from benchmarks.indexing import HOSTS, imported, queries_in, write_pages
from pipelines.indexing import index

#: Each name is patched where it is looked up. Languages include all stemming.
INDEXING = {
    "languages": [
        "pipelines.indexing.search.vocabulary:stems_of",
        "pipelines.indexing.search.entries:accidental_words",
    ],
    "pictures": [
        f"pipelines.indexing.pictures.update:PictureStage.{method}"
        for method in ("__init__", "check_index", "process", "delete")
    ],
    "media": [
        "pipelines.indexing.media.references:split_off",
        "pipelines.indexing.media.references:namesakes",
        "archiver.extract.formats.detection:detect",
        "archiver.extract.formats.detection:is_recording",
        "archiver.extract.players:has_media_link",
        "archiver.extract.players:of_page",
        *(
            f"archiver.catalog.media_links:{name}"
            for name in ("replace", "described", "parts", "keys_of_file", "with_recordings")
        ),
    ],
    "places": [
        "archiver.extract.places.coordinates:declared",
        "archiver.extract.places.finder:PlaceFinder.of_page",
        "pipelines.indexing.search.entries:index_terms",
    ],
}
SEARCHING = {
    "languages": [
        "archiver.search.query.lexicon:Lexicon.applied",
        "archiver.search.ranking.scoring:query_stems",
        "archiver.search.results.matching:query_stems",
        "archiver.search.results.matching:stems_of",
    ],
    "questions": ["archiver.search.searcher:wider_plan"],
    "media": ["archiver.search.results.hits:_passages"],
}


def run(bench: Bench) -> Iterator[Figure]:
    root = imported(bench, write_pages(bench.folder / "all.warc.gz", bench.sized(HOSTS)))
    with Archive.open(root, {"compute.workers": 1}) as archive:
        yield shares("indexing", INDEXING, lambda: index(archive.storage, archive.settings))
        queries = queries_in(archive)
        # A lone English stop word loads the national dictionary, once in a server's life.
        archive.search("the debian")
        yield shares("searching", SEARCHING, lambda: [archive.search(each) for each in queries])


def shares(name: str, features: Mapping[str, Sequence[str]], job: Callable[[], object]) -> Figure:
    spent: Counter[str] = Counter()
    with ExitStack() as patches:
        for feature, targets in features.items():
            for target in targets:
                timer = _timed(pkgutil.resolve_name(target), feature, spent)
                patches.enter_context(patch(target.replace(":", "."), timer))
        started = time.process_time_ns()
        job()
        whole = time.process_time_ns() - started
    parts = ", ".join(f"{feature} {100 * spent[feature] / whole:.1f}%" for feature in features)
    share, detail = 100 * spent.total() / whole, f"{parts}, of {whole / 1e9:.1f} s"
    return Figure(f"The features' share of {name}", share, "%", at_most=15, detail=detail)


def _timed(call: Callable[..., Any], feature: str, spent: Counter[str]) -> Callable[..., Any]:
    def timer(*args: Any, **options: Any) -> Any:
        started = time.thread_time_ns()
        try:
            return call(*args, **options)
        finally:
            spent[feature] += time.thread_time_ns() - started

    return timer
