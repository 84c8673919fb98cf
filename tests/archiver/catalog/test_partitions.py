import hashlib
import re
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command, config

from archiver.catalog import Catalog, database, locks, partitions
from archiver.catalog.database import HEAD
from archiver.catalog.originals import OriginalLookup
from archiver.catalog.session import CatalogSession
from archiver.errors import Unavailable
from archiver.model.capture import Selection
from tests.support import cli
from tests.support.warcs import Page, add_pages

# A partition's bounds are keys from the web, and stand in SQL as literals.
PATH = "it's%25s:x)(\\"
URLS = [f"http://site{site:02}.pt/{page}?{PATH}" for site in range(20) for page in range(10)]


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def rows(catalog, sql):
    with catalog.write() as connection:
        result = connection.exec_driver_sql(sql)
        return sorted(result, key=str) if result.returns_rows else None


def digests_agree(catalog):
    listed = rows(catalog, 'SELECT prefix, file_id, "offset", urlkey FROM capture_digests')
    query = "SELECT left(sha256, 16), file_id, \"offset\", urlkey FROM captures WHERE sha256 > ''"
    return listed and listed == rows(catalog, query)


def counts(catalog):
    with catalog.read() as connection:
        found = [each.table for each in partitions.every(connection)]
    return found.count("captures"), found.count("capture_digests")


def partitions_read(catalog, lookup):
    """The partitions whose indexes or rows the server's plans for a lookup's queries name."""
    queries = []

    def note(_connection, _cursor, sql, values, *_):
        queries.append((sql, values))

    sa.event.listen(catalog.engine, "before_cursor_execute", note)
    assert lookup()
    sa.event.remove(catalog.engine, "before_cursor_execute", note)
    with catalog.read() as connection:
        plans = [
            connection.exec_driver_sql(f"EXPLAIN {sql}", values).all()
            for sql, values in queries
            if "capture" in sql
        ]
    return sorted(name[:-10] for name in set(re.findall(r"capture\w+_p[0-9a-f]{8}\b", str(plans))))


@pytest.fixture
def archive(make_archive, postgresql):
    archive = make_archive({"catalog.url": postgresql.new_url()})
    add_pages(archive, "first", [Page(url, url) for url in URLS])
    return archive


def test_lookups_by_url_domain_and_digest_read_few_partitions(archive):
    catalog, before = archive.storage.catalog, list(archive.captures())
    list(partitions.split_large(catalog, 30))
    assert counts(catalog) == (10, 10)
    assert list(archive.captures()) == before and len(before) == 200

    def read(selection):
        view = archive.unrestricted
        return partitions_read(catalog, lambda: list(view.captures(selection)))

    assert read(Selection.typed(URLS[77])) == ["captures"]
    # A domain may lie on both sides of a bound.
    assert read(Selection.typed("*.site07.pt")) in (["captures"], ["captures"] * 2)
    assert read(Selection(sha256=sha256(URLS[77]))) == ["capture_digests", "captures"]
    (framing,), *_ = rows(catalog, "SELECT framing FROM captures")
    for newest in (False, True):
        with closing(CatalogSession(catalog)) as session:
            originals = OriginalLookup(session, "writer")
            found, _ = originals.find(sha256(URLS[77]), framing, newest=newest)
            assert found.url == URLS[77]
            assert originals.find(sha256(URLS[77])[:16] + "0" * 48, framing) is None
    # Each part can be split again.
    list(partitions.split_large(catalog, 15))
    assert min(counts(catalog)) >= 20 and list(archive.captures()) == before


def test_search_is_updated_when_every_table_has_been_split(archive):
    for number in range(3):
        pages = [Page(f"http://b.pt/{number}/{n}", f"<p>palavra {number} {n}") for n in range(50)]
        add_pages(archive, "later", pages, index=number == 2)
    split = [old.table for old, _ in partitions.split_large(archive.storage.catalog, 100)]
    assert split == ["capture_digests", "captures", "parsed", "searchable"]
    add_pages(archive, "last", [Page("http://c.pt/", "<p>palavra")], index=True)
    assert len(archive.search("palavra", limit=200)) == 151
    with archive.storage.catalog.read() as connection:
        bounds = {each.low for each in partitions.every(connection) if each.table == "searchable"}
    assert len(bounds) > 1


def test_what_is_written_during_a_split_is_kept(archive, monkeypatch):
    catalog, copy_changes, written = archive.storage.catalog, partitions._copy_changes, []

    def write_meanwhile(connection, old, *others):
        copy_changes(connection, old, *others)
        if old.table == "captures" and len(written) < 2:
            site = f"pt,site0{len(written)})/"
            rows(catalog, f"DELETE FROM captures WHERE starts_with(urlkey, '{site}1')")
            rows(catalog, f"UPDATE captures SET urlkey = 'z' WHERE starts_with(urlkey, '{site}2')")
            rows(catalog, f"UPDATE captures SET status = 1 WHERE starts_with(urlkey, '{site}3')")
            add_pages(archive, "later", [Page(f"http://new{len(written)}.pt/", "new")])
            written.append(rows(catalog, "SELECT * FROM captures"))

    monkeypatch.setattr(partitions, "_copy_changes", write_meanwhile)
    list(partitions.split_large(catalog, 100))
    assert counts(catalog) == (3, 3) and written[0] != written[1]
    assert rows(catalog, "SELECT * FROM captures") == written[1]
    assert digests_agree(catalog)


def test_a_split_that_cannot_finish_loses_nothing_and_is_run_again(archive, monkeypatch):
    catalog, before = archive.storage.catalog, list(archive.captures())
    monkeypatch.setattr(partitions, "LOCK_TRIES", 1)
    monkeypatch.setattr(partitions, "LOCK_PAUSE_SECONDS", 0)
    with catalog.read() as long_reader:
        long_reader.exec_driver_sql("SELECT count(*) FROM captures")
        with pytest.raises(Unavailable, match="long query"):
            list(partitions.split_large(catalog, 100))
    assert counts(catalog)[0] == 1 and list(archive.captures()) == before
    add_pages(archive, "later", [Page(f"http://new.pt/{n}", "new") for n in range(1000)])
    done = cli.run(archive, "partition", "--max-rows", 1000, "--json")
    (table,) = (row for row in done.rows if row["table"] == "captures")
    assert (table["partitions"], table["rows"]) == (2, 1200)
    assert rows(catalog, "SELECT * FROM pg_class WHERE starts_with(relname, 'archiver_')") == []
    assert digests_agree(catalog)


def test_two_splits_do_not_run_at_once(archive):
    with archive.storage.catalog.read() as connection:
        assert locks.try_lock(connection, locks.PARTITION)
        with pytest.raises(Unavailable, match="already"):
            list(partitions.split_large(archive.storage.catalog, 100))


def test_an_interrupted_migration_leaves_the_old_catalog(postgresql, tmp_path):
    with closing(Catalog(postgresql.new_url(), tmp_path)) as catalog:
        settings = config.Config()
        settings.set_main_option("script_location", str(database._MIGRATIONS))
        with catalog.write() as settings.attributes["connection"]:
            command.upgrade(settings, "0007")
        rows(
            catalog,
            """INSERT INTO captures (file_id, "offset", length, urlkey, timestamp, url, mime,
                digest, sha256, method, self_redirect, revisit)
            SELECT 1, n, 1, 'pt,a)/' || n, '2020', 'http://a.pt/' || n, '', '', md5(n::text),
                'GET', false, false FROM generate_series(1, 50) n;
            GRANT SELECT ON captures TO PUBLIC""",
        )
        query = "SELECT url, sha256 FROM captures"
        before = rows(catalog, query)

        def interrupt(_connection, _cursor, sql, *_):
            if "CREATE TRIGGER keep_capture_digests" in sql:
                raise KeyboardInterrupt

        sa.event.listen(catalog.engine, "before_cursor_execute", interrupt)
        with pytest.raises(KeyboardInterrupt):
            catalog.migrate()
        assert (catalog.revision(), counts(catalog), rows(catalog, query)) == (
            "0007",
            (0, 0),
            before,
        )
        sa.event.remove(catalog.engine, "before_cursor_execute", interrupt)
        catalog.migrate()
        assert (catalog.revision(), counts(catalog), rows(catalog, query)) == (HEAD, (1, 1), before)
        assert digests_agree(catalog)
        assert rows(catalog, "SELECT has_table_privilege('public', 'captures', 'SELECT')")[0][0]
