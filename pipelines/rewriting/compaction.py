"""The `compact` job: turns full records that repeat an earlier payload into revisits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from archiver.catalog import duplicates, file_pages, rewrites
from archiver.catalog.files import CatalogFile
from archiver.errors import Damaged
from archiver.model.capture import Capture
from archiver.spill import SpilledList
from archiver.storage.responses import read_response
from archiver.storage.rewrite_lock import rewrite_lock
from archiver.storage.storage import Storage
from pipelines.indexing.stage import Progress
from pipelines.rewriting import replacing
from pipelines.rewriting.edits import FileEdits
from pipelines.rewriting.originals import SharedPayloads


@dataclass(slots=True)
class CompactionResult:
    """What `compact` did, or would do. Its fields are those of `compact --json`."""

    #: The size of one copy of all the files in the store.
    bytes_before: int = 0
    bytes_after: int = 0
    #: The files that were rewritten, and the records in them that became revisits.
    files: int = 0
    revisits: int = 0
    #: Files with duplicates that cannot be rewritten: ARC has no revisits.
    arc_files: int = 0
    in_place_files: int = 0
    problems: list[str] = field(default_factory=list)


def compact(
    storage: Storage, progress: Progress = lambda *_: None, *, dry_run: bool = False
) -> CompactionResult:
    """It can be stopped or killed at any moment. The caller indexes afterwards."""
    stored = SpilledList(file_pages.every(storage.catalog))
    if stored:
        replacing.require_every_store(storage)
    size = sum(file.size for file in stored if not file.location)
    result, payloads = CompactionResult(size, size), SharedPayloads(storage)
    for done, file in enumerate(stored, 1):
        # Taken for one file at a time, so that an erasure or an import need not wait for long.
        with rewrite_lock(storage.root, storage.catalog, shared=dry_run):
            try:
                _compact_file(storage, file, payloads, result, dry_run)
            except Damaged as error:
                result.problems.append(str(error))
            if not dry_run:
                replacing.settle(storage)
        progress("Compacting files", done, len(stored))
    return result


def _compact_file(
    storage: Storage,
    file: CatalogFile,
    payloads: SharedPayloads,
    result: CompactionResult,
    dry_run: bool,
) -> None:
    def repeated() -> list[Capture]:
        with storage.catalog.read() as connection:
            found = duplicates.in_file(connection, file.id)
        return [capture for capture in found if not payloads.is_first(capture)]

    payloads.start_file()
    if not repeated():
        return
    if file.location or file.key.removesuffix(".gz").endswith(".arc"):
        result.in_place_files += bool(file.location)
        result.arc_files += not file.location
        return
    if not dry_run:
        replacing.prepare(storage)
        rewrites.hold(storage.catalog, [file.id])
    with replacing.editing(storage, file) as edits:
        _make_revisits(edits, repeated(), payloads)
        if edits.count and not dry_run:
            replacing.replace(storage, file, edits)
    result.files += bool(edits.count)
    result.revisits += edits.count
    result.bytes_after += edits.growth


def _make_revisits(edits: FileEdits, repeated: Sequence[Capture], payloads: SharedPayloads) -> None:
    for capture in repeated:
        with read_response(edits.open_place, capture) as response:
            # A block that holds anything else, such as a `100 Continue`, would lose it.
            length = len(response.head.raw) + sum(map(len, response.payload()))
            is_plain = not response.header.is_arc and response.header.length == length
            if is_plain and (original := payloads.original_for(capture, response.head)):
                edits.make_revisit(capture, response, original)
