"""The totals that are kept for each file equal a count of all captures."""

import importlib
import random
from collections import defaultdict
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations

import archiver.catalog
from archiver.catalog import files, stored_files
from archiver.catalog.totals import CaptureTotals, DuplicateTotals
from archiver.ops.status import status
from pipelines import indexing
from tests.support.jobs import rebuild_catalog
from tests.support.searching import found
from tests.support.warcs import Page, add_pages


def fill(archive):
    chance = random.Random(7)
    late = Page("http://late.pt/", "<p>original", "20100101000000")
    add_pages(archive, "a", [Page(late.url, timestamp="20110101000000", revisit_of=late)])
    for number in range(4):
        # The URLs' lengths vary, so copies of one content differ in their stored size.
        urls = (
            f"http://a.pt/{number}{chance.randbytes(chance.randrange(40)).hex()}" for _ in "12345"
        )
        pages = [Page(url, "<p>farol " * chance.randrange(4)) for url in urls]
        add_pages(archive, "ab"[number % 2], pages)
    add_pages(archive, "b", [late])


def counted(archive):
    captures, copies = list(archive.captures()), defaultdict(list)
    revisits = [capture for capture in captures if capture.revisit]
    with archive.storage.catalog.read() as connection:
        stored = files.find(connection)
    for capture in sorted(captures, key=lambda capture: capture.length):
        if capture.size and not capture.revisit:
            copies[capture.sha256].append(capture)
    extra = [capture for same in copies.values() for capture in same[1:]]
    assert extra and all(capture.size for capture in revisits)
    return CaptureTotals(
        *(len(stored), sum(file.size for file in stored), len(captures), len(revisits), 0),
        *(sum(capture.size for capture in each) for each in (captures, revisits)),
    ), DuplicateTotals(len(extra), sum(c.size for c in extra), sum(c.length for c in extra))


def kept(archive):
    shown = status(archive.storage)
    return shown.totals, shown.imported_duplicates


def test_totals_follow_imports_late_originals_rebuilds_and_removals(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    fill(archive)
    assert kept(archive) == counted(archive)
    rebuild_catalog(archive)
    assert kept(archive) == counted(archive)
    for place in (1, 2):
        with archive.storage.catalog.write() as connection:
            stored_files.remove(connection, files.find(connection)[place].id)
        assert kept(archive) == counted(archive)


def test_the_migration_counts_every_file_and_keeps_its_search_entries(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    fill(archive)
    indexing.index(archive.storage, archive.settings)
    add_pages(archive, "c", [Page("http://c.pt/", "<p>farol novo")])
    before = found(archive.unrestricted.search, "farol")
    (path,) = Path(archiver.catalog.__file__).parent.glob("migrations/versions/v*_changes.py")
    migration = importlib.import_module(f"archiver.catalog.migrations.versions.{path.stem}")
    added = [
        "file_totals",
        "duplicate_totals",
        "change_readers",
        "changes",
        "index_state",
        "searchable",
    ]
    with archive.storage.catalog.write() as connection:
        for statement in (
            *(f"DROP TABLE {name}" for name in added),
            "DELETE FROM indexed WHERE stage = 'waiting'",
            "DROP INDEX ix_indexed_stage",
            "ALTER TABLE indexed DROP COLUMN slices",
            "ALTER TABLE indexed ADD COLUMN waiting INTEGER NOT NULL DEFAULT 0",
        ):
            connection.exec_driver_sql(statement)
        with Operations.context(MigrationContext.configure(connection)):
            migration.upgrade()

    assert kept(archive) == counted(archive)
    summary = indexing.index(archive.storage, archive.settings)
    # Every file is read again, for the coordinates in its pages.
    assert (summary.files, summary.search_written, summary.search_removed) == (7, 1, 0)
    assert set(found(archive.unrestricted.search, "farol")) == {*before, "c.pt/"}
