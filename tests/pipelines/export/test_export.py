import gzip
import hashlib
import json
import shutil
import subprocess
import sys
import urllib.request
import zipfile

import pytest
from warcio import ArchiveIterator

from archiver import Archive
from archiver.errors import ArchiverError, NotArchived, UsageError
from archiver.urls import Match
from pipelines import indexing
from pipelines.export import ExportFilter, read_urls
from tests.support.cli import run
from tests.support.jobs import export
from tests.support.records import ARC_START, arc_record, bodies, flip, http, page, record, save
from tests.support.tools import free_port, listens, peer, public_data, wait_until
from tests.support.warcs import Page, add_pages, import_files

HOME = Page(
    "http://a.pt/", "<title>Lota</title><p>Sardinha fresca na lota", "20100101000000", scope="core"
)
NEWS = Page(
    "http://a.pt/news",
    gzip.compress("<p>Eleições".encode()),
    "20100102000000",
    headers={"Content-Encoding": "gzip"},
)
SECRET = Page("http://a.pt/secret", "<p>Sardinha secreta", "20100103000000")
OTHER = Page("http://b.pt/", b"GIF89a", "20100104000000", mime="image/gif")
AGAIN = Page("http://a.pt/", timestamp="20150101000000", revisit_of=HOME)
MIRROR = Page("http://b.pt/mirror", timestamp="20150102000000", revisit_of=SECRET)
SHOWN = {(one.url, one.timestamp): one.payload for one in (HOME, OTHER, AGAIN, MIRROR)} | {
    (NEWS.url, NEWS.timestamp): "<p>Eleições".encode(),
    ("http://c.pt/arc", "20050101000000"): b"from an ARC",
    ("http://c.pt/note", "20200101000000"): b"a resource",
    ("http://c.pt/form", "20200101000000"): b"the form",
    ("http://c.pt/form", "20210101000000"): b"thanks",
    ("http://c.pt/form", "20220101000000"): b"the form",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    with Archive.create(folder / "a", "pt", "tests@example.org") as archive:
        add_pages(archive, "2010", [HOME, NEWS, SECRET, OTHER])
        add_pages(archive, "2015", [AGAIN, MIRROR])
        form, later = "http://c.pt/form", "2021-01-01T00:00:00Z"
        post = b"POST /form HTTP/1.1\r\nContent-Length: 3\r\n"
        post += b"Content-Type: application/x-www-form-urlencoded\r\n\r\nq=1"
        odd = [
            record("resource", "http://c.pt/note", b"a resource"),
            page(form, b"the form", IP_Address="192.0.2.7"),
            page(form, b"thanks", later),
            record("request", form, post, later),
            record("revisit", form, b"", "2022-01-01T00:00:00Z", Profile="x/server-not-modified"),
            record("revisit", "http://c.pt/waiting", http()),
        ]
        arc = save(folder / "a.arc", ARC_START, arc_record("http://c.pt/arc", http(b"from an ARC")))
        import_files(archive, save(folder / "odd.warc", *odd), arc, crawl="odd")
        archive.rulebook.block(SECRET.url, reason="asked")
        indexing.index(archive.storage, archive.settings)
        yield archive


def records(path):
    with path.open("rb") as file:
        return [
            (one.rec_type, one.rec_headers["WARC-Target-URI"], one.content_stream().read())
            for one in ArchiveIterator(file)
            if one.rec_type != "warcinfo"
        ]


@pytest.mark.parametrize("ending", ["wacz", "warc.gz", "warc"])
def test_an_empty_archive_that_imports_an_extract_replays_the_same_bytes(
    source, archive, tmp_path, ending
):
    counts = export(source, ExportFilter(), path := tmp_path / f"all.{ending}")
    (outcome,) = import_files(archive, path)

    assert (bodies(archive), outcome.problems) == (SHOWN, [])
    assert (counts.captures, counts.restored, counts.waiting) == (len(SHOWN), 1, 1)
    assert [c.method for c in archive.captures("c.pt/form")] == ["GET", "POST", "GET"]
    assert [(c.scope, c.revisit) for c in archive.captures(HOME.url)] == [
        ("core", False),
        (None, True),
    ]
    with archive.unrestricted.open(next(archive.captures("c.pt/form"))) as response:
        assert response.fields["warc-ip-address"] == "192.0.2.7"


@pytest.mark.slow
def test_the_wacz_validator_accepts_an_extract_and_its_index_finds_each_record(source, tmp_path):
    run(source, "export", "-o", path := tmp_path / "Extrato nº 1.wacz")

    checked = subprocess.run([peer("wacz"), "validate", "-f", path], capture_output=True, text=True)
    assert "Validation succeeded, the passed WACZ is valid" in checked.stdout
    with zipfile.ZipFile(path) as package:
        assert {info.compress_type for info in package.infolist()} == {zipfile.ZIP_STORED}
        warc, index = package.read("archive/data.warc.gz"), package.read("indexes/index.cdx.gz")
        block = json.loads(package.read("indexes/index.idx").splitlines()[1].split(b" ", 2)[2])
        pages = list(map(json.loads, package.read("pages/pages.jsonl").splitlines()))
    lines = gzip.decompress(index[block["offset"] :][: block["length"]]).splitlines()
    assert (lines, len(lines)) == (sorted(lines), len(SHOWN))
    for fields in (json.loads(line.split(b" ", 2)[2]) for line in lines):
        member = warc[int(fields["offset"]) :][: int(fields["length"])]
        assert f"WARC-Target-URI: {fields['url']}\r\n".encode() in gzip.decompress(member)
    assert any(line.startswith(b"pt,c)/form?__wb_method=post&q=1 ") for line in lines)
    assert {"url": HOME.url, "ts": "2010-01-01T00:00:00Z", "title": "Lota"}.items() < pages[
        1
    ].items()


@pytest.mark.slow
def test_stock_pywb_replays_an_extract_and_the_store_through_its_index(source, tmp_path):
    export(source, ExportFilter(), tmp_path / "all.warc.gz")
    export(source, ExportFilter(urls=("a.pt",), match=Match.HOST), tmp_path / "store.cdxj")
    for arguments in (["init", "extract"], ["add", "extract", "all.warc.gz"]):
        subprocess.run([peer("wb-manager"), *arguments], cwd=tmp_path, check=True)
    store = {"index_paths": "store.cdxj", "archive_paths": f"{source.root}/store/"}
    (tmp_path / "config.yaml").write_text(json.dumps({"collections": {"store": store}}))
    port = free_port()

    def replayed(collection, url, timestamp):
        with urllib.request.urlopen(
            f"http://127.0.0.1:{port}/{collection}/{timestamp}id_/{url}"
        ) as reply:
            return reply.read()

    with subprocess.Popen(
        [peer("wayback"), "-b", "127.0.0.1", "-p", str(port)], cwd=tmp_path
    ) as pywb:
        try:
            wait_until(lambda: listens(port), "pywb")
            for (url, timestamp), body in SHOWN.items():
                if body != b"thanks" and url != NEWS.url:
                    assert replayed("extract", url, timestamp) == body
            assert replayed("store", AGAIN.url, AGAIN.timestamp) == HOME.payload
        finally:
            pywb.kill()


def test_a_revisit_whose_original_is_outside_or_hidden_is_a_full_response(source, tmp_path):
    export(source, ExportFilter(crawl="2015"), path := tmp_path / "2015.warc")

    assert records(path) == [("response", one.url, one.payload) for one in (AGAIN, MIRROR)]
    assert SECRET.url.encode() not in path.read_bytes()


@pytest.mark.parametrize(
    ("export_filter", "expected"),
    [
        (ExportFilter(urls=("a.pt",), match=Match.HOST), [HOME, NEWS, AGAIN]),
        (ExportFilter(urls=("b.pt", "a.pt/news", "a.pt/*"), until="2010"), [HOME, NEWS, OTHER]),
        (ExportFilter(since="2010-01-02", until="2010"), [NEWS, OTHER]),
        (ExportFilter(query="sardinha"), [HOME, AGAIN, MIRROR]),
        (ExportFilter(query="sardinha", urls=("*.a.pt",), since="2015"), [AGAIN]),
    ],
)
def test_an_extract_holds_what_was_asked_for_and_nothing_blocked(
    source, tmp_path, export_filter, expected
):
    export(source, export_filter, path := tmp_path / "part.warc.gz")
    assert sorted(url for _, url, _ in records(path)) == sorted(one.url for one in expected)


def test_texts_are_one_object_for_each_capture_with_words(source, tmp_path):
    listed = save(
        tmp_path / "urls.csv",
        "Sítio;URL\r\nLota;a.pt\r\n;http://a.pt/news\r\nX;a.pt/secret\r\nB;b.pt".encode("utf-16"),
    )
    done = run(source, "export", "--urls", listed, "-o", path := tmp_path / "texts.jsonl")

    rows = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
    assert [(row["timestamp"], row["title"], row["text"]) for row in rows] == [
        (HOME.timestamp, "Lota", "Sardinha fresca na lota"),
        (AGAIN.timestamp, "Lota", "Sardinha fresca na lota"),
        (NEWS.timestamp, "", "Eleições"),
    ]
    assert "no URL on 1 line (1)" in done.err


@pytest.mark.parametrize(
    ("name", "text", "skipped"),
    [
        ("list.txt", "# mine\n\nhttp://a.pt/x,y\n3.5\nwww.b.pt\nana@d.pt", [4, 6]),
        ("table.csv", '"http://a.pt/x,y",first\nwww.b.pt,"two\nlines"\n,', []),
        ("table.txt", "Título;\nn;URL;nota\n1;http://a.pt/x,y;sim\n2; www.b.pt ;não", [1, 2]),
        ("column.csv", "URL\nhttp://a.pt/x,y\nwww.b.pt", [1]),
    ],
)
def test_a_list_of_urls_is_read_as_people_write_it(tmp_path, name, text, skipped):
    path = save(tmp_path / name, text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_urls(path) == (["http://a.pt/x,y", "www.b.pt"], skipped)


@pytest.mark.parametrize(
    ("export_filter", "name", "error"),
    [
        (ExportFilter(urls=(SECRET.url,)), "old.wacz", NotArchived),
        (ExportFilter(crawl="unknown"), "old.wacz", NotArchived),
        (ExportFilter(), "old.txt", UsageError),
        (ExportFilter(), "no/folder.wacz", ArchiverError),
    ],
)
def test_a_failed_export_leaves_what_was_there(source, tmp_path, export_filter, name, error):
    old = save(tmp_path / "old.wacz", b"an earlier extract")
    with pytest.raises(error):
        export(source, export_filter, tmp_path / name)
    assert (list(tmp_path.iterdir()), old.read_bytes()) == ([old], b"an earlier extract")


def test_no_extract_is_written_over_a_file_of_the_archive(archive, tmp_path):
    import_files(
        archive, old := save(tmp_path / "old.warc", page("http://a.pt/", b"")), in_place=True
    )
    for path in (old, archive.root / "store/warcs/x.warc"):
        with pytest.raises(UsageError):
            export(archive, ExportFilter(), path)


def test_a_damaged_capture_is_named_and_the_rest_is_exported(source, tmp_path):
    archive = Archive.open(shutil.copytree(source.root, tmp_path / "copy"))
    damaged_file = next(archive.captures(NEWS.url))
    archive.storage.stores.put(
        damaged_file.file,
        flip(archive.storage.stores.get(damaged_file.file), damaged_file.offset + 60),
    )

    done = run(archive, "export", "--crawl", "2010", "-o", path := tmp_path / "x.warc.gz", status=1)

    assert f"{NEWS.url} at {NEWS.timestamp} is left out" in done.err
    assert [url for _, url, _ in records(path)] == [HOME.url, OTHER.url]


@pytest.mark.slow
def test_other_tools_files_go_out_as_valid_warc_and_come_back_the_same(make_archive, tmp_path):
    first, second = make_archive(), make_archive()
    import_files(first, public_data("archives"))
    export(first, ExportFilter(), path := tmp_path / "all.warc.gz")
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", path], check=True)
    import_files(second, path)

    def listed(archive):
        kept = (c for c in archive.captures() if not c.is_waiting)
        return sorted((c.url, c.timestamp, c.method, c.status or 0, c.mime, c.sha256) for c in kept)

    assert listed(second) == listed(first)
    assert {hashlib.sha256(body).hexdigest() for body in bodies(second).values()} <= {
        row[5] for row in listed(first)
    }
