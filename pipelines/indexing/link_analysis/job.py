"""Running a link analysis: its steps in order, each as tasks for the executor."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from archiver.catalog import files, searchable, totals
from archiver.model import dates
from archiver.model.rules import RuleCondition
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.store import Store
from archiver.tables import Table, list_parts
from pipelines.executor import Executor
from pipelines.indexing.link_analysis import pagerank
from pipelines.indexing.link_analysis.gather import gather
from pipelines.indexing.link_analysis.results import FOLDER, AnalysisLayout, LinkAnalysis
from pipelines.indexing.link_analysis.shuffle import FileGroup, shuffle
from pipelines.indexing.parts import part_of
from pipelines.indexing.stage import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")

#: The captures of a partition, and of a group of files. Each partition reads from every group,
#: so in a large archive both grow to keep their number down.
PARTITION_CAPTURES = 100_000
_MAX_PARTITIONS = 1000
_MAX_ROUNDS = 100
#: A step costs about as much for a capture as reading this many bytes of WARC does.
_BYTES_PER_CAPTURE = 200


def analyse(
    executor: Executor,
    settings: Settings,
    hidden: Sequence[RuleCondition],
    progress: Progress,
    between_steps: Callable[[], None],
) -> LinkAnalysis | None:
    """Analyse all the links in the tables. The result is in force once the caller saves it."""
    between_steps()
    storage = executor.storage
    with storage.catalog.read() as connection:
        counts, last = totals.captures_by_file(connection), LinkAnalysis.load(connection)
    delete_unused(storage.stores.primary, last)
    captures = sum(counts.values())
    size = max(PARTITION_CAPTURES, captures // _MAX_PARTITIONS)
    if not (groups := _groups(storage, counts, size)):
        return None
    layout = AnalysisLayout(last.layout.run + 1 if last else 1, _bounds(storage, size))

    def each(
        step: str, function: Callable[[Storage, Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        results = []
        for _, result in executor.each(function, tasks, size=captures * _BYTES_PER_CAPTURE):
            results.append(result)
            progress(f"Link analysis, {step}", len(results), len(tasks))
        between_steps()
        return results

    shuffling = partial(
        shuffle,
        layout=layout,
        hidden=hidden,
        obeys_noindex=settings.crawl.robots != "ignore",
        settings=settings.tables,
    )
    links = sum(each("reading links", shuffling, groups))
    gathering = partial(gather, layout=layout, groups=len(groups), settings=settings.tables)
    maxima = each("anchor text", gathering, layout.partitions)
    each("the graph", partial(pagerank.build_matrix, layout=layout), layout.partitions)
    for number in range(_MAX_ROUNDS):
        iterating = partial(pagerank.iterate, layout=layout, number=number)
        scores = each(f"PageRank round {number + 1}", iterating, layout.partitions)
        # In the first round no partition has heard from another.
        is_settled = number and max(result.growth for result in scores) < pagerank.TOLERANCE
        if is_settled or len(scores) == 1:
            break
    pages, least = sum(result.pages for result in scores), min(result.least for result in scores)
    writing = partial(pagerank.write_ranks, layout=layout, last_round=number, least=least)
    each("ranks", writing, layout.partitions)
    return LinkAnalysis(
        layout=layout,
        finished=dates.now(),
        captures=captures,
        links=links,
        max_rank=max(1, *(result.most / least for result in scores)),
        mean_rank=sum(result.total for result in scores) / least / pages if pages else 1,
        max_versions=max(versions for versions, _ in maxima),
        max_days=max(days for _, days in maxima),
    )


def delete_unused(store: Store, analysis: LinkAnalysis | None) -> None:
    """Delete all but the results of this analysis: work files, and earlier or killed runs."""
    layout = analysis and analysis.layout
    for key in [entry.key for entry in store.list(FOLDER)]:
        if not layout or not key.startswith(layout.folder) or key.startswith(layout.work_folder):
            store.delete(key)


def _groups(storage: Storage, counts: dict[int, int], size: int) -> list[FileGroup]:
    store = storage.stores.primary
    parts = {part for table in (Table.CAPTURES, Table.LINKS) for part in list_parts(store, table)}
    with storage.catalog.read() as connection:
        stored = files.find(connection)
    groups: list[FileGroup] = []
    room = 0
    for file in stored:
        captures, links = part_of(Table.CAPTURES, file), part_of(Table.LINKS, file)
        if captures not in parts:
            continue
        if room <= 0:
            groups.append(FileGroup(len(groups)))
            room = size
        groups[-1].captures.append(captures.key)
        groups[-1].links += [links.key] if links in parts else []
        room -= counts.get(file.id, 0)
    return groups


def _bounds(storage: Storage, size: int) -> list[str]:
    bounds = [""]
    while True:
        with storage.catalog.read() as connection:
            following = searchable.key_after(connection, bounds[-1], size)
        if following is None:
            return bounds
        bounds.append(following)
