import gzip
import shutil
import signal
import subprocess

import pytest

from archiver import tables
from archiver.errors import Damaged
from pipelines import indexing
from tests.support.cli import run
from tests.support.documents import pdf
from tests.support.tools import wait_until
from tests.support.warcs import Page, add_pages, import_files, write_warc

WORDS = "Os pescadores saíram cedo para o mar e voltaram ao fim da tarde com as redes cheias."
HOME = Page(
    "http://a.pt/",
    f"<!doctype html><title>Início</title><p>{WORDS}"
    "<a href=x rel=nofollow>Aqui</a><img src=/i.png>",
    "20100101000000",
    headers={"Server": "Apache"},
)


def rows(archive, query):
    with tables.connect(archive) as connection:
        return connection.execute(query).fetchall()


def everything(archive):
    return {table: rows(archive, f"SELECT * FROM {table} ORDER BY ALL") for table in tables.Table}


def test_every_capture_has_a_row_and_each_content_one_document(
    make_archive, store_url, catalog_url
):
    archive = make_archive({"store.url": store_url, "catalog.url": catalog_url})
    mirror = Page(
        "http://b.pt/copy/", gzip.compress(HOME.payload), headers={"Content-Encoding": "gzip"}
    )
    add_pages(
        archive,
        "first",
        [
            HOME,
            Page("http://a.pt/i.png", b"GIF89a", mime="image/png"),
            Page("http://a.pt/gone", "<a href=/>Not found</a>", status=404),
            Page("http://a.pt/old", status=301, headers={"Location": "/"}),
        ],
    )
    hidden = {"Server": "nginx", "X-Robots-Tag": "noindex"}
    again = Page(HOME.url, timestamp="20150101000000", revisit_of=HOME, headers=hidden)
    add_pages(archive, "second", [mirror, again])

    summary = indexing.index(archive.storage, archive.settings)

    assert (summary.files, summary.captures, summary.documents, summary.links) == (2, 6, 2, 6)
    columns = "url, fetch_status, content_mime_detected, language, http_server, noindex"
    assert rows(archive, f"SELECT {columns} FROM captures ORDER BY url, timestamp") == [
        ("http://a.pt/", 200, "text/html", "pt", "Apache", False),
        ("http://a.pt/", 200, "text/html", "pt", "nginx", True),
        ("http://a.pt/gone", 404, None, None, None, False),
        ("http://a.pt/i.png", 200, "image/gif", None, None, False),
        ("http://a.pt/old", 301, None, None, None, False),
        ("http://b.pt/copy/", 200, "text/html", "pt", None, False),
    ]
    columns = "title, text, doctype, images_without_alt, count(*)"
    joined = "captures JOIN documents USING (document)"
    assert rows(archive, f"SELECT {columns} FROM {joined} WHERE text NOT NULL GROUP BY ALL") == [
        ("Início", WORDS + "Aqui", "html", 1, 3)
    ]
    columns = "crawl, source_host, target_url, target_surtkey, embed, anchor, nofollow"
    assert rows(archive, f"SELECT {columns} FROM links ORDER BY ALL") == [
        ("first", "a.pt", "http://a.pt/i.png", "pt,a)/i.png", True, "", False),
        ("first", "a.pt", "http://a.pt/x", "pt,a)/x", False, "Aqui", True),
        ("second", "a.pt", "http://a.pt/i.png", "pt,a)/i.png", True, "", False),
        ("second", "a.pt", "http://a.pt/x", "pt,a)/x", False, "Aqui", True),
        ("second", "b.pt", "http://b.pt/copy/x", "pt,b)/copy/x", False, "Aqui", True),
        ("second", "b.pt", "http://b.pt/i.png", "pt,b)/i.png", True, "", False),
    ]
    assert not list(archive.storage.stores.primary.list("tables/drafts/"))


def test_a_later_crawl_of_revisits_reads_no_old_file_and_parses_nothing(archive):
    pages = [Page(f"http://a.pt/{n}/", f"<p>palavra{n} <a href=to{n}>x</a>") for n in range(900)]
    add_pages(archive, "first", pages, index=True)
    (first,) = {capture.file for capture in archive.captures()}
    later = [Page(page.url, timestamp="20210101000000", revisit_of=page) for page in pages[::-7]]
    add_pages(archive, "second", later)
    archive.storage.stores.primary.delete(first)
    assert indexing.pending(archive.storage.catalog) == 1

    summary = indexing.index(archive.storage, archive.settings)

    assert (summary.files, summary.documents, summary.damaged) == (1, 0, [])
    found = rows(archive, "SELECT source_url, target_url FROM links WHERE crawl = 'second'")
    assert sorted(found) == sorted(
        (f"http://a.pt/{n}/", f"http://a.pt/{n}/to{n}") for n in range(899, -1, -7)
    )
    assert [hit.url for hit in archive.search("palavra899", since="2021")] == ["http://a.pt/899/"]
    assert (
        indexing.pending(archive.storage.catalog),
        indexing.index(archive.storage, archive.settings),
    ) == (0, indexing.IndexSummary())


def test_a_revisit_is_completed_when_its_original_arrives(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    add_pages(
        archive, "late", [Page(HOME.url, timestamp="20150101000000", revisit_of=HOME)], index=True
    )
    assert rows(archive, "SELECT document, content_sha256 FROM captures") == [(None, None)]
    assert indexing.pending(archive.storage.catalog) == 0

    add_pages(archive, "early", [HOME], index=True)

    assert rows(archive, "SELECT language, count(*) FROM captures GROUP BY 1") == [("pt", 2)]
    assert rows(archive, "SELECT count(*) FROM documents") == [(1,)]
    assert [hit.timestamp for hit in archive.search("pescadores", since="2015")] == [
        "20150101000000"
    ]


@pytest.mark.slow
def test_a_damaged_record_costs_itself_only_and_is_indexed_once_repaired(archive):
    add_pages(archive, "first", [HOME, Page("http://a.pt/2", "<p>sobrevive")])
    add_pages(archive, "second", [Page(HOME.url, timestamp="20150101000000", revisit_of=HOME)])
    home = next(archive.captures(HOME.url))
    path = archive.root / "store" / home.file
    sound = path.read_bytes()
    path.chmod(0o644)
    path.write_bytes(sound[: home.offset + 50] + bytes(50) + sound[home.offset + 100 :])

    result = run(archive, "index", status=1)

    assert home.file in result.err and "verify --repair" in result.err
    assert [hit.url for hit in archive.search("sobrevive")] == ["http://a.pt/2"]
    path.write_bytes(sound)
    assert indexing.index(archive.storage, archive.settings).damaged == []
    assert rows(archive, "SELECT count(*) FROM links") == [(4,)]
    assert [hit.timestamp[:4] for hit in archive.search("pescadores", since="2015")] == ["2015"]


def test_a_lost_folder_of_files_in_place_keeps_nothing_else_out_of_search(archive, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    import_files(archive, write_warc(disk / "old.warc.gz", [HOME]), in_place=True)
    unchanged = Page(HOME.url, timestamp="20210101000000", status=304, revisit_of=HOME)
    add_pages(archive, "new", [unchanged, Page("http://a.pt/2", "<p>sobrevive")])
    away = disk.rename(tmp_path / "away")

    assert any(
        "old.warc.gz" in key for key in indexing.index(archive.storage, archive.settings).damaged
    )
    assert [hit.url for hit in archive.search("sobrevive")] == ["http://a.pt/2"]

    away.rename(disk)
    assert indexing.index(archive.storage, archive.settings).damaged == []
    assert [hit.timestamp[:4] for hit in archive.search("pescadores", since="2021")] == ["2021"]


def test_a_damaged_record_is_read_from_a_replica(make_archive, tmp_path):
    archive = make_archive({"store.replicas": [str(tmp_path / "replica")]})
    add_pages(archive, "first", [HOME])
    path = archive.root / "store" / next(archive.captures()).file
    path.chmod(0o644)
    path.write_bytes(bytes(path.stat().st_size))
    assert indexing.index(archive.storage, archive.settings).damaged == []
    assert rows(archive, "SELECT title FROM documents") == [("Início",)]


def test_files_that_cannot_be_read_are_listed(archive):
    broken = Page("http://a.pt/broken.pdf", b"%PDF-1.4 nothing", mime="application/pdf")
    add_pages(archive, "first", [broken, Page("http://a.pt/ata", pdf("assembleia"))])

    result = run(archive, "index", "--json")

    assert broken.url in result.err
    assert result.rows[0]["captures"] == 2
    assert [row["url"] for row in run(archive, "index", "--failures", "--json").rows] == [
        broken.url
    ]
    assert [hit.url for hit in archive.search("assembleia")] == ["http://a.pt/ata"]


def test_forgetting_and_indexing_again_gives_the_same_tables(archive):
    add_pages(archive, "first", [HOME], index=True)
    before = everything(archive)
    indexing.forget(archive.storage)
    assert (everything(archive)["captures"], indexing.pending(archive.storage.catalog)) == ([], 1)
    indexing.index(archive.storage, archive.settings)
    assert everything(archive) == before


def test_a_search_index_whose_files_are_cut_short_is_made_again(archive):
    add_pages(archive, "first", [HOME], index=True)
    for ending in ("term", "store", "idx"):
        for path in archive.root.glob(f"search/*.{ending}"):
            path.unlink()
            path.write_bytes(b"junk\n")
    run(archive, "index")
    assert [hit.url for hit in archive.search("pescadores")] == [HOME.url]


def test_tables_that_were_lost_are_made_again(archive):
    add_pages(archive, "first", [HOME], index=True)
    before = everything(archive)
    shutil.rmtree(archive.root / "store/tables")
    assert indexing.index(archive.storage, archive.settings).search_removed == 0
    assert everything(archive) == before


@pytest.mark.parametrize("content", [None, b"PAR1 and no more"])
def test_a_part_that_is_missing_or_damaged_is_named(archive, content):
    add_pages(archive, "first", [HOME], index=True)
    (part,) = archive.root.glob("store/tables/documents/*/*")
    part.unlink()
    if content:
        part.write_bytes(content)
    add_pages(archive, "second", [Page(HOME.url, revisit_of=HOME)])
    with pytest.raises(Damaged, match=f"{part.name}.*\n.*archiver rebuild"):
        indexing.index(archive.storage, archive.settings)


@pytest.mark.slow
def test_runs_that_are_killed_or_run_together_end_with_the_same_tables(archive):
    for n in range(12):
        own = [Page(f"http://s{n}.pt/{i}", f"<p>página {n} {i}<a href=/>a</a>") for i in range(50)]
        add_pages(archive, f"crawl {n % 2}", [Page(f"http://s{n}.pt/", HOME.body), *own])
    indexing.index(archive.storage, archive.settings)
    unbroken = everything(archive)
    indexing.forget(archive.storage)

    def start():
        return subprocess.Popen(archive.command("index"), stderr=subprocess.PIPE)

    def parts(table):
        return len(list(archive.root.glob(f"store/tables/{table}/*/*.parquet")))

    for table, stop in (
        ("documents", signal.SIGKILL),
        ("links", signal.SIGINT),
        ("links", signal.SIGKILL),
    ):
        wanted = min(parts(table) + 3, 12)
        with start() as process:
            wait_until(lambda table=table, wanted=wanted: parts(table) >= wanted)
            process.send_signal(stop)
            assert b"Traceback" not in process.stderr.read()
    together = [start(), start()]
    assert [process.communicate() and process.returncode for process in together] == [0, 0]
    assert everything(archive) == unbroken


def test_a_noindex_that_names_the_operators_crawler_is_obeyed(make_archive):
    archive = make_archive({"crawl.user_agent": "PT-Webarchive/2.0"})
    pages = []
    for name in ("pt-webarchive", "googlebot"):
        header = {"X-Robots-Tag": f"{name}: noindex"}
        pages.append(Page(f"http://{name}.pt/header", f"<p>{WORDS}", headers=header))
        pages.append(Page(f"http://{name}.pt/meta", f"<meta name={name} content=noindex>{WORDS}"))
    add_pages(archive, "first", pages, index=True)
    urls = sorted(hit.url for hit in archive.search("pescadores"))
    assert urls == ["http://googlebot.pt/header", "http://googlebot.pt/meta"]
