"""The stage that keeps the vector index in line with the search index."""

import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial

from archiver.catalog import changes, index_state, searchable
from archiver.catalog.files import CatalogFile
from archiver.errors import ArchiverError
from archiver.search.backends import fields
from archiver.search.backends.clauses import OneOf
from archiver.search.backends.factory import open_snapshot
from archiver.search.backends.fields import IndexField
from archiver.search.query.version import PageVersion, StoredText
from archiver.search.vectors.model import MAX_CHARACTERS, find_model
from archiver.search.vectors.store import FOLDER, TABLE_FILE, Vector
from archiver.settings.searching import SearchSettings
from archiver.spill import batches
from archiver.storage.storage import Storage
from pipelines.executor import Executor
from pipelines.indexing import stage
from pipelines.indexing.vectors.writer import VectorWriter

_PAGES_AT_ONCE, _TEXTS_A_TASK, _GRAPH_SECONDS = 500, 100, 300
#: Embedding a page costs about as much as reading this many bytes of WARC.
_BYTES_PER_PAGE = 50_000

#: A version's label, its page's number and its text.
_Text = tuple[str, int, str]


class VectorStage:
    """The `Stage` of search by meaning. It takes versions and their texts from the search index."""

    name = "vectors"

    def __init__(
        self,
        executor: Executor,
        settings: SearchSettings,
        search: stage.Stage,
        progress: stage.Progress,
    ) -> None:
        assert settings.model
        self._executor, self._catalog = executor, executor.storage.catalog
        self._settings, self._search, self._progress = settings, search, progress
        self._root, self._model = executor.storage.root, settings.model
        self._fingerprint = find_model(self._model, self._root).fingerprint
        self._folder = self._root / FOLDER / self._fingerprint

    def check_index(self) -> None:
        """Go through every file again if the model or the crawls differ, or the index is gone."""
        signature = [self._fingerprint, *sorted(self._settings.model_crawls)]
        with self._catalog.read() as connection:
            last = index_state.load(connection, self.name)
        if last == signature and (self._folder / TABLE_FILE).exists():
            return
        for other in set((self._root / FOLDER).glob("*/")) - {self._folder}:
            shutil.rmtree(other)
        with self._catalog.write() as connection:
            changes.restart_stage(connection, self.name)
            index_state.save(connection, self.name, signature)
        self._writer().close()

    def process(self, stored: Sequence[CatalogFile]) -> None:
        with self._catalog.read() as connection:
            keys = {key for file in stored for key in searchable.keys_of_file(connection, file.id)}
        self._update(keys)

    def delete(self, keys: Sequence[str]) -> None:
        self._update(keys)

    def _update(self, keys: Iterable[str]) -> None:
        """Make the index hold a vector for exactly the chosen versions of these URLs."""
        # A change may have been logged since the search stage last ran.
        stage.apply_changes(self._catalog, self._search)
        pages = sorted(set(map(fields.number, keys)))
        embed = partial(_embed, model=self._model, fingerprint=self._fingerprint)
        with closing(self._writer()) as writer:
            tasks = batches(self._compare(pages, writer), _TEXTS_A_TASK)
            written = time.monotonic()
            for _, vectors in self._executor.each(embed, tasks, size=len(pages) * _BYTES_PER_PAGE):
                writer.add(vectors)
                if time.monotonic() - written > _GRAPH_SECONDS:
                    writer.update_graphs()
                    written = time.monotonic()
            writer.update_graphs()

    def _compare(self, pages: Sequence[int], writer: VectorWriter) -> Iterator[_Text]:
        """Removes the vectors that are not wanted, and yields the texts that lack one."""
        for number, some in enumerate(batches(pages, _PAGES_AT_ONCE)):
            self._progress("Embedding pages", number * _PAGES_AT_ONCE, len(pages))
            unwanted = writer.versions(some)
            yield from (text for text in self._texts(some) if not unwanted.pop(text[0], None))
            writer.remove(unwanted.values())

    def _texts(self, pages: Sequence[int]) -> Iterator[_Text]:
        snapshot, crawls = open_snapshot(self._root, self._settings), self._settings.model_crawls
        # Listed first: embedding takes longer than OpenSearch keeps a cursor.
        listed = list(snapshot.ranked(OneOf(IndexField.PAGE, pages), 2 * len(pages)))
        for matches in batches(listed, _PAGES_AT_ONCE):
            for match, (record, stored) in zip(matches, snapshot.load(matches), strict=True):
                version, text = PageVersion.decode(record), StoredText.decode(stored)
                names = {name for each in version.captures for name in (each.crawl, each.series)}
                if crawls and names.isdisjoint(crawls):
                    continue
                if opening := _opening(version.title, text):
                    label = fields.version_label(version.urlkey, version.sha256, version.rendered)
                    yield label, match.page, opening

    def _writer(self) -> VectorWriter:
        return VectorWriter(self._folder, self._executor.local_workers)


def _opening(title: str, text: StoredText) -> str:
    """Anchor texts are left out, since an access rule may hide the pages that they came from."""
    parts = ("" if text.body.startswith(title) else title), text.meta[:300], text.body
    return "\n".join(part[:MAX_CHARACTERS] for part in parts if part)[:MAX_CHARACTERS].strip()


def _embed(
    storage: Storage, texts: list[_Text], *, model: str, fingerprint: str
) -> list[tuple[str, int, Vector]]:
    from archiver.search.vectors.encoder import load_encoder

    if (found := find_model(model, storage.root)).fingerprint != fingerprint:
        raise ArchiverError(
            f"A worker has another version of the model {model}. "
            "Give every machine the same files, then run: archiver index"
        )
    encoder = load_encoder(found)
    return [(label, page, encoder.encode(text)) for label, page, text in texts]
