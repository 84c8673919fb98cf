"""Exported indexes and revisits, as other tools read them."""

import gzip
import json
import subprocess
import urllib.request
import zipfile

import pytest
from warcio import ArchiveIterator

from archiver import Archive
from pipelines.export import ExportFilter, cdxj
from tests.support.jobs import export
from tests.support.records import http, page, record, save
from tests.support.tools import free_port, listens, peer, wait_until
from tests.support.warcs import Page, add_pages, import_files

FORM, JSON = "application/x-www-form-urlencoded", "application/json"
API = "http://a.pt/api?v=2"
#: Each request's type and body, and its answer.
POSTS = [
    (FORM, b"q=ponte+velha&n=1", b"a bridge"),
    (JSON, b'{"query": {"id": 1}}', b"the first"),
    (JSON, b'{"query": {"id": 2}}', b"the second"),
    ("application/octet-stream", b"\0\xff", b"binary"),
]
#: pywb's keys for these are not the catalog's.
ODD = ["https://www24.pt/%C3%A9", "http://www24.com.pt/", "http://a.pt/" + "long" * 600]
OLD = Page("http://b.pt/", "unchanged", "20100101000000")


def posted(kind, body, answer, second):
    date = f"2020-01-01T00:00:{second:02}Z"
    head = f"POST /api?v=2 HTTP/1.1\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return page(API, answer, date) + record("request", API, head.encode() + body, date)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    with Archive.create(folder / "a", "pt", "a@b.pt") as archive:
        add_pages(archive, "old", [OLD])
        copies = [Page(url, revisit_of=OLD) for url in (OLD.url, "http://b.pt/copy")]
        add_pages(archive, "new", [*(Page(url, url) for url in ODD), *copies])
        posts = [posted(*post, second) for second, post in enumerate(POSTS)]
        import_files(archive, save(folder / "posts.warc", *posts), crawl="new")
        yield archive


def wacz_index(path):
    with zipfile.ZipFile(path) as package:
        return gzip.decompress(package.read("indexes/index.cdx.gz")).decode().splitlines()


def requests_in(lines):
    entries = ((line.split(" ", 1)[0], json.loads(line.split(" ", 2)[2])) for line in lines)
    return [(key, fields.get("method"), fields.get("requestBody")) for key, fields in entries]


@pytest.mark.slow
def test_keys_methods_and_bodies_are_those_of_webrecorders_indexer(source, tmp_path):
    for name in ("x.wacz", "x.cdxj", "x.warc.gz"):
        export(source, ExportFilter(), tmp_path / name)
    indexer = [peer("cdxj-indexer"), "--sort", "--post-append", tmp_path / "x.warc.gz"]
    theirs = requests_in(subprocess.check_output(indexer, text=True).splitlines())

    assert ("pt,a)/api?__wb_method=post&id=2&v=2", "POST", "id=2") in theirs
    assert requests_in(wacz_index(tmp_path / "x.wacz")) == theirs
    assert requests_in((tmp_path / "x.cdxj").read_text().splitlines()) == theirs


@pytest.mark.slow
def test_pywb_replays_posts_odd_hosts_and_revisits_of_unlisted_originals(source, tmp_path):
    export(source, ExportFilter(crawl="new"), tmp_path / "store.cdxj")
    export(source, ExportFilter(crawl="new"), wacz := tmp_path / "x.wacz")
    (tmp_path / "wacz.cdxj").write_text("\n".join([*wacz_index(wacz), ""]))
    with zipfile.ZipFile(wacz) as package:
        package.extract("archive/data.warc.gz", tmp_path)
    folders = {"store": source.root / "store", "wacz": tmp_path / "archive"}
    collections = {
        name: {"index_paths": f"{name}.cdxj", "archive_paths": f"{folder}/"}
        for name, folder in folders.items()
    }
    (tmp_path / "config.yaml").write_text(json.dumps({"collections": collections}))
    port = free_port()

    def replayed(name, url, body=None, kind=FORM):
        address = f"http://127.0.0.1:{port}/{name}/2020id_/{url}"
        request = urllib.request.Request(address, body, {"Content-Type": kind})
        with urllib.request.urlopen(request) as reply:
            return reply.read()

    wayback = [peer("wayback"), "-b", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(wayback, cwd=tmp_path) as pywb:
        try:
            wait_until(lambda: listens(port), "pywb")
            for name in collections:
                for kind, body, answer in POSTS:
                    assert replayed(name, API, body, kind) == answer
                assert [replayed(name, url).decode() for url in ODD] == ODD
                assert replayed(name, OLD.url) == replayed(name, OLD.url + "copy") == OLD.payload
        finally:
            pywb.kill()


def test_an_index_that_does_not_fit_in_memory_is_the_same(source, tmp_path, monkeypatch):
    export(source, ExportFilter(), tmp_path / "whole.cdxj")
    monkeypatch.setattr(cdxj, "_RUN_BYTES", 500)
    monkeypatch.setattr(cdxj, "_MERGED_RUNS", 2)
    export(source, ExportFilter(), tmp_path / "runs.cdxj")
    lines = (tmp_path / "runs.cdxj").read_bytes().splitlines()
    assert lines == sorted((tmp_path / "whole.cdxj").read_bytes().splitlines())
    assert len(lines) == 10


def test_a_body_that_is_not_what_its_type_says_is_indexed_by_its_method(archive, tmp_path):
    import_files(archive, save(tmp_path / "odd.warc", posted(JSON, b"\xff{", b"error", 0)))
    export(archive, ExportFilter(), path := tmp_path / "x.cdxj")
    lines = path.read_text().splitlines()
    assert requests_in(lines) == [("pt,a)/api?__wb_method=post&v=2", "POST", "")]


@pytest.mark.parametrize(("since", "types"), [(None, "response revisit"), ("2021", "response")])
def test_a_revisit_of_a_truncated_body_says_so(archive, tmp_path, since, types):
    url, later = "http://a.pt/", "2021-01-01T00:00:00Z"
    cut = page(url, b"the first half", Truncated="disconnect")
    refers = {"Refers_To_Target_URI": url, "Refers_To_Date": "2020-01-01T00:00:00Z"}
    again = record("revisit", url, http(), later, Profile="x/identical-payload-digest", **refers)
    import_files(archive, save(tmp_path / "cut.warc", cut, again))
    export(archive, ExportFilter(since=since), path := tmp_path / "x.warc.gz")
    with path.open("rb") as file:
        _, *found = [(r.rec_type, r.rec_headers["WARC-Truncated"]) for r in ArchiveIterator(file)]
    assert found == [(kind, "disconnect") for kind in types.split()]
