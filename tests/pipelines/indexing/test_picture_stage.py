"""The picture index follows the archive, in whatever order that changes."""

import dataclasses
import shutil

import pytest
import sqlalchemy as sa

from archiver.catalog import files, pictures, stored_files
from pipelines import indexing
from pipelines.indexing.pictures import reading, references
from tests.support.pictures import BRIDGE, picture
from tests.support.searching import names, page
from tests.support.warcs import add_pages

PAGE = page("a.pt/", '<img src="p.jpg" alt="Granito">')
PICTURE = picture("a.pt/p.jpg", BRIDGE)


def pages_by_hit(archive, query):
    indexing.index(archive.storage, archive.settings)
    return [names(hit.pages) for hit in archive.unrestricted.pictures.search(query).hits]


def remove(archive, number):
    with archive.storage.catalog.write() as connection:
        stored_files.remove(connection, files.find(connection)[number].id)


def test_a_page_stored_after_its_picture_and_removed_again(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    add_pages(archive, "a", [PICTURE], index=True)
    add_pages(archive, "b", [PAGE])
    assert pages_by_hit(archive, "granito") == [["a.pt/"]]
    remove(archive, 1)
    assert (pages_by_hit(archive, "granito"), pages_by_hit(archive, "brás")) == ([], [[]])
    remove(archive, 0)
    assert pages_by_hit(archive, "") == []
    with archive.storage.catalog.read() as connection:
        for table in pictures.picture_contents, pictures.picture_captures, pictures.picture_pages:
            assert connection.execute(sa.select(table)).all() == []


def test_a_picture_stored_after_its_page_and_nothing_read_twice(archive, monkeypatch):
    add_pages(archive, "a", [PAGE], index=True)
    add_pages(archive, "b", [PICTURE])
    assert pages_by_hit(archive, "granito") == [["a.pt/"]]
    shutil.rmtree(archive.root / "pictures")
    assert pages_by_hit(archive, "granito") == [["a.pt/"]]
    monkeypatch.setattr(reading, "open_response", lambda *_: pytest.fail("A record was read."))
    again = [
        dataclasses.replace(p, timestamp="20240101000000", revisit_of=p) for p in (PAGE, PICTURE)
    ]
    add_pages(archive, "c", again)
    assert pages_by_hit(archive, "granito from:2024") == [["a.pt/"]]


@pytest.mark.slow
@pytest.mark.parametrize("last", range(3))
def test_a_redirect_connects_a_page_to_its_picture(archive, last):
    moved = picture("a.pt/p.jpg", b"", status=302, headers={"Location": "http://cdn.net/1"})
    records = [PAGE, moved, picture("cdn.net/1", BRIDGE)]
    late = records.pop(last)
    add_pages(archive, "a", records, index=True)
    add_pages(archive, "b", [late])
    assert pages_by_hit(archive, "granito") == [["a.pt/"]]
    remove(archive, 1)
    assert pages_by_hit(archive, "granito") == []


@pytest.mark.slow
def test_a_logo_has_a_limited_number_of_pages(archive):
    shown = [page(f"a.pt/{n}", f'<img src="p.jpg">{n}') for n in range(60)]
    add_pages(archive, "a", [PICTURE, *shown], index=True)
    view = archive.unrestricted
    (hit,), (copy,) = view.pictures.search("").hits, view.pictures.copies(view.find(PICTURE.url))
    assert (len(hit.pages), hit.more_pages) == (10, True)
    assert len(copy.pages) == references.MAX_PAGES_A_FILE
