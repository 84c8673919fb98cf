"""Has an earlier release's files indexed again, if they hold a format that it did not read."""

import pyarrow as pa
import pyarrow.compute as pc

from archiver.catalog import files, indexing, upgrades
from archiver.catalog.files import CatalogFile
from archiver.catalog.indexing import IndexStage
from archiver.catalog.upgrades import Upgrade
from archiver.extract.players import MEDIA_URL
from archiver.storage.storage import Storage
from archiver.tables import Table
from archiver.tables.reading import open_parquet
from pipelines.executor import Executor
from pipelines.indexing.parts import part_of
from pipelines.indexing.stage import Progress

#: The detected types that give the same text as they did.
_UNCHANGED = (
    r"html|pdf|rtf|msword|officedocument|opendocument|ms-excel|ms-powerpoint|epub|css|json"
    r"|(java|ecma)script|(rss|atom|sitemap)\+xml|font|^image/(png|jpeg|gif|webp|avif|x-icon|tiff)"
)
#: Reading two columns of its tables takes about this much less time than indexing a file.
_SPEED = 100


def reopen_files(executor: Executor, progress: Progress) -> None:
    catalog = executor.storage.catalog
    with catalog.read() as connection:
        if not upgrades.is_pending(connection, Upgrade.FORMATS):
            return
        stages = indexing.stages(connection)
        stored = [f for f in files.find(connection) if stages.get(f.id) is not IndexStage.WAITING]
    results = executor.each(_is_affected, stored, size=sum(f.size for f in stored) // _SPEED)
    for done, (file, is_affected) in enumerate(results, 1):
        if is_affected or stages.get(file.id) is not IndexStage.DONE:
            with catalog.write() as connection:
                indexing.reopen(connection, file.id)
        progress("Looking for audio, video and other formats", done, len(stored))
    with catalog.write() as connection:
        upgrades.finish(connection, Upgrade.FORMATS)


def _is_affected(storage: Storage, file: CatalogFile) -> bool:
    store = storage.stores.primary
    for table, columns, test in (
        (Table.CAPTURES, ["content_mime_detected", "url_path"], _has_new_format),
        (Table.LINKS, ["target_url"], _is_recording),
    ):
        if store.size(key := part_of(table, file).key) is not None:
            with open_parquet(store, key) as part:
                batches = part.iter_batches(columns=columns, use_threads=False)
                if any(pc.any(test(batch)).as_py() for batch in batches):
                    return True
    return False


def _has_new_format(captures: pa.RecordBatch) -> pa.Array:
    is_unchanged = pc.match_substring_regex(captures["content_mime_detected"], _UNCHANGED)
    return pc.and_not(pc.not_equal(captures["url_path"], "/robots.txt"), is_unchanged)


def _is_recording(links: pa.RecordBatch) -> pa.Array:
    return pc.match_substring_regex(links["target_url"], MEDIA_URL.pattern)
