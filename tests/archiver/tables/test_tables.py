import dataclasses
from datetime import datetime

import pyarrow.parquet as pq
import pytest

from archiver import tables
from archiver.errors import Damaged
from archiver.model.capture import Capture
from archiver.model.crawl import Crawl, CrawlKind
from archiver.tables import Table, TablePart
from archiver.tables.query import hashed
from archiver.tables.rows import capture_row


def new_crawl(archive, name):
    crawl = Crawl.new(name, "domain", CrawlKind.IMPORT)
    archive.storage.save_crawl(crawl)
    return crawl


def write(archive, crawl, name, *urls):
    part = TablePart(Table.CAPTURES, crawl.uid, name)
    tables.write_part(archive.storage.stores.primary, part, ({"url": url} for url in urls))
    return part


def listed(archive, where="true", **options):
    with tables.connect(archive, **options) as db:
        return db.execute(f"SELECT crawl, url FROM captures WHERE {where} ORDER BY ALL").fetchall()


def test_parts_are_written_replaced_filtered_and_deleted(make_archive, store_url):
    archive = make_archive({"store.url": store_url})
    one, two = new_crawl(archive, "one"), new_crawl(archive, "it's two")
    write(archive, one, "a", "old")
    part = write(archive, one, "a", "new")
    write(archive, one, "b", "b")
    write(archive, two, "c", "c")
    assert listed(archive) == [("it's two", "c"), ("one", "b"), ("one", "new")]
    assert listed(archive, crawls=[two]) == [("it's two", "c")]
    assert listed(archive, f"crawl_uid = '{two.uid}'") == [("it's two", "c")]
    assert listed(archive, parts=[part]) == [("one", "new")]
    tables.delete_part(archive.storage.stores.primary, part)
    write(archive, one, "b")
    assert listed(archive) == [("it's two", "c")]


def test_a_renamed_crawl_shows_its_new_name_at_once(archive):
    crawl = new_crawl(archive, "typo")
    write(archive, crawl, "a", "x")
    archive.storage.save_crawl(dataclasses.replace(crawl, name="2019"))
    assert listed(archive) == [("2019", "x")]


def test_a_store_whose_path_looks_like_a_pattern_or_a_column_is_read(make_archive, tmp_path):
    archive = make_archive({"store.url": str(tmp_path / "l'arquivo [2019]*?" / "year=1")})
    write(archive, new_crawl(archive, "one"), "a", "mine")
    assert listed(archive) == [("one", "mine")]


def test_every_view_has_its_columns_before_anything_is_indexed(archive):
    with tables.connect(archive) as db:
        for table in Table:
            found = db.sql(f"FROM {table}")
            assert found.columns[: len(table.schema)] == table.schema.names
            assert found.fetchall() == []


def test_a_write_that_fails_leaves_the_old_part(archive):
    part = write(archive, new_crawl(archive, "one"), "a", "old")
    with (
        pytest.raises(KeyError),
        tables.writing_part(archive.storage.stores.primary, part) as writer,
    ):
        writer.add({"url": "new"})
        raise KeyError
    assert listed(archive) == [("one", "old")]


def test_a_long_part_is_written_in_groups_and_odd_bytes_are_replaced(archive):
    part = write(archive, new_crawl(archive, "one"), "a", "caf\udce9", *map(str, range(130_000)))
    file = pq.ParquetFile(archive.storage.stores.primary.root / part.key)
    assert (file.metadata.num_rows, file.num_row_groups) == (130_001, 2)
    assert listed(archive, "url LIKE 'c%'") == [("one", "caf\ufffd")]


def test_a_damaged_part_is_named_with_the_command_that_repairs_it(make_archive, store_url):
    archive = make_archive({"store.url": store_url})
    part = write(archive, new_crawl(archive, "one"), "a", "x")
    archive.storage.stores.primary.put(part.key, b"not a Parquet file at all")
    with pytest.raises(Damaged, match=r"(?s)a\.parquet.*archiver rebuild"):
        listed(archive)


def test_a_capture_is_split_into_common_crawls_columns(archive):
    capture = Capture(
        url="HTTP://WWW.Loja.com.pt:80/a/b;jsessionid=1?x=1",
        **{"urlkey": "k", "timestamp": "20190305123000", "status": 200, "mime": "text/html"},
        **{"digest": "D", "sha256": "5", "size": 9, "crawl": "one"},
        **{"file": "warcs/f", "offset": 1, "length": 2},
    )
    part = TablePart(Table.CAPTURES, new_crawl(archive, "one").uid, "a")
    rows = [capture_row(capture, "nginx", d) for d in ("Sun, 06 Nov 1994 09:49:37 +0100", "0")]
    tables.write_part(archive.storage.stores.primary, part, rows)
    with tables.connect(archive) as db:
        dated, undated = db.sql("FROM captures").to_arrow_table().to_pylist()
    expected = {
        "url_normalized": "http://www.loja.com.pt/a/b?x=1",
        "url_host_name": "www.loja.com.pt",
        "url_host_tld": "pt",
        "url_host_registered_domain": "loja.com.pt",
        "url_path": "/a/b",
        "url_query": "x=1",
        "fetch_time": datetime.fromisoformat("2019-03-05T12:30:00"),
        "last_modified": datetime.fromisoformat("1994-11-06T08:49:37"),
    }
    assert {name: dated[name] for name in expected} == expected
    assert (undated["http_last_modified"], undated["last_modified"]) == ("0", None)


def test_urls_of_a_numbered_series_get_different_numbers(archive):
    url = "'://www.site' || n // 70 || '.pt/noticias/arquivo/pagina-' || n || '-0.html'"
    with tables.connect(archive) as db:
        query = f"SELECT count(DISTINCT {hashed(url)}) FROM range(500000) AS numbers(n)"
        assert db.execute(query).fetchall() == [(500_000,)]
