"""A long `index` run makes a saved page searchable between two of its tasks."""

import dataclasses

import pytest

from archiver.catalog import saves
from archiver.model.crawl import CrawlKind
from archiver.model.save import SaveState
from archiver.ops.saves import SaveQueue
from archiver.search.backends.clauses import EVERYTHING
from archiver.search.backends.factory import open_snapshot
from pipelines import indexing
from pipelines.indexing import saved_pages
from tests.support.searching import page
from tests.support.warcs import add_pages

SHARED = "<p>Um texto que já tinha sido recolhido."


def store_a_save(archive, *pages):
    add_pages(archive, "saved", pages)
    storage = archive.storage
    storage.save_crawl(dataclasses.replace(storage.crawl("saved"), kind=CrawlKind.SAVE))
    queue = SaveQueue(storage, archive.settings)
    asked = queue.add(pages[0].url, by_visitor=False)
    with storage.catalog.write() as connection:
        saves.change(connection, asked, state=SaveState.INDEXING)
    return lambda: queue.find(asked.id).state


@pytest.mark.parametrize(
    ("step", "text", "tasks_before"),
    [
        ("Reading files", "<p>Um texto novo.", 0),
        # Its content is assigned to the file that is read next.
        ("Reading files", SHARED, 1),
        pytest.param("Link analysis, reading links", SHARED, 0, marks=pytest.mark.slow),
        ("Updating search", SHARED, 0),
    ],
)
def test_it_is_found_after_one_task_and_only_once(archive, monkeypatch, step, text, tasks_before):
    monkeypatch.setattr(saved_pages, "_POLL_SECONDS", 0)
    monkeypatch.setattr("pipelines.indexing.search.update._VERSIONS_A_TASK", 1)
    add_pages(archive, "national", [page(f"http://a.pt/{n}", f"<p>Folha {n}") for n in (1, 2)])
    add_pages(archive, "national", [page("http://z.pt/", SHARED)])
    search, state, found = archive.unrestricted.search, [], []

    def progress(name, _done, _total):
        if state:
            found.append((search.count("madrugada"), state[0]()))
        elif name == step:
            again = page("http://z.pt/", text, when="2024")
            state.append(store_a_save(archive, page("http://b.pt/", "<p>De madrugada"), again))

    indexing.index(archive.storage, archive.settings, progress)
    assert found.index((1, SaveState.SAVED)) == tasks_before
    indexing.index(archive.storage, archive.settings)
    assert open_snapshot(archive.root, archive.settings.search).count(EVERYTHING) == (
        4 if text == SHARED else 5
    )
    assert search.count("texto crawl:saved") == search.count("texto crawl:national") == 1


def test_a_save_does_not_index_the_files_of_a_crawl(archive):
    add_pages(archive, "national", [page("http://a.pt/", SHARED)])
    state = store_a_save(archive, page("http://b.pt/", SHARED))
    indexing.index_saves(archive.storage, archive.settings)
    assert [hit.url for hit in archive.unrestricted.search.search("recolhido").hits] == [
        "http://b.pt/"
    ]
    assert (state(), indexing.pending(archive.storage.catalog)) == (SaveState.SAVED, 1)
