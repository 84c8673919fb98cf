import pyarrow.parquet as pq
import pytest

from archiver import Archive
from archiver.errors import ArchiverError, UsageError
from archiver.tables import Table
from reports.common import sql
from tests.support.cli import run
from tests.support.reports import web_report_of
from tests.support.tools import ROOT
from tests.support.warcs import Page, add_pages

PAGES = [
    Page("http://a.pt/", '<title>=1+1\x1b[2J</title><a href="http://b.pt/x?y=1">Bê</a>'),
    Page("http://b.pt/x?y=1", "Gone", "20200102030405", status=404),
]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("sql") / "a", "pt", "t@example.org") as made:
        add_pages(made, "one", PAGES, index=True)
        yield made


def rows(archive, query):
    with sql.open_connection(archive.tables) as db:
        return list(sql.run_query(db, query)[1])


def test_a_query_for_common_crawls_index_runs_unchanged(archive):
    query = """
        SELECT url_surtkey, url_host_name, url_query, fetch_time, fetch_status, content_mime_type,
            warc_filename, warc_record_offset, content_digest
        FROM captures WHERE crawl = 'one' AND url_host_tld = 'pt' AND fetch_status <> 200
    """
    (capture,) = archive.captures("http://b.pt/x?y=1")
    assert run(archive, "sql", "-", "--json", input=query.encode("utf-16")).rows == [
        {
            **{"url_surtkey": "pt,b)/x?y=1", "url_host_name": "b.pt", "url_query": "y=1"},
            **{"fetch_time": "2020-01-02T03:04:05", "fetch_status": 404},
            **{"content_mime_type": "text/html", "content_digest": capture.digest},
            **{"warc_filename": capture.file, "warc_record_offset": capture.offset},
        }
    ]


def test_text_from_the_web_is_no_formula_and_no_escape_sequence(archive):
    query = "SELECT title, chr(27) || '[2J' AS code, -1 AS number FROM documents"
    table, spreadsheet = (run(archive, "sql", query, *more).out for more in ([], ["--csv"]))
    assert "\x1b" not in table + spreadsheet
    assert spreadsheet.splitlines()[1].startswith("'=1+1")
    assert spreadsheet.splitlines()[1].endswith(",-1")


@pytest.mark.slow
def test_a_result_is_written_as_parquet_and_a_failure_leaves_the_file(archive, tmp_path):
    path = tmp_path / "links.parquet"
    run(archive, "sql", "SELECT target_host, anchor FROM links", "-o", path)
    failed = run(archive, "sql", "SELECT url::INT FROM captures", "-o", path, status=1)
    assert "The query failed" in failed.err
    assert pq.read_table(path).to_pylist() == [{"target_host": "b.pt", "anchor": "Bê"}]
    assert list(tmp_path.glob("*links*")) == [path]


def test_every_kind_of_value_becomes_json(archive):
    query = """
        SELECT 1.5::DECIMAL, 'nan'::DOUBLE, 'ab'::BLOB, INTERVAL 2 MINUTE,
            {'a': [DATE '2020-01-02']}, TIMESTAMPTZ '2020-01-02 03:00:00+01', sum(2)
    """
    assert rows(archive, query) == [
        [1.5, None, "6162", 120, {"a": ["2020-01-02"]}, "2020-01-02T02:00:00+00:00", 2]
    ]


def test_columns_of_one_name_are_all_kept(archive):
    with sql.open_connection(archive.tables) as db:
        assert sql.run_query(db, "SELECT 1 AS a, 2 AS a")[0] == ["a", "a_1"]


@pytest.mark.parametrize(
    "query", ["", "-- nothing", "SELEC 1", "FROM pages", "SELECT x FROM links"]
)
def test_an_invalid_query_gets_a_hint(archive, query):
    with pytest.raises(UsageError, match="DESCRIBE captures"):
        rows(archive, query)


def test_no_extension_is_downloaded(archive):
    assert rows(archive, "SELECT current_setting('autoinstall_known_extensions')") == [[False]]


def test_the_views_cannot_be_written_to(archive):
    with pytest.raises(ArchiverError):
        rows(archive, "DELETE FROM captures")
    assert rows(archive, "SELECT count(*) FROM captures") == [[2]]


def test_tables_on_s3_give_the_same_answers_and_reports(archive, make_archive, seaweedfs):
    remote = make_archive({"store.url": seaweedfs.new_url()})
    add_pages(remote, "one", PAGES, index=True)
    query = "SELECT url, title, fetch_time FROM captures LEFT JOIN documents USING (document, url)"
    assert sorted(rows(remote, query), key=str) == sorted(rows(archive, query), key=str)
    here, there = (web_report_of(one, one.storage.crawl("one")).values for one in (archive, remote))
    assert here == there


@pytest.mark.parametrize("table", Table)
def test_every_column_is_in_the_manual(table):
    section = (
        (ROOT / "docs/reference/formats.md")
        .read_text()
        .partition(f"\n## `{table}`")[2]
        .split("\n## ")[0]
    )
    lines = [f"| `{f.name}` | {f.metadata[b'about'].decode()} |" for f in table.schema]
    assert [line for line in lines if line not in section] == []
