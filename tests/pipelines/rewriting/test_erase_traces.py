"""After `erase`, no byte that the archive keeps shows the content, and all else is as it was."""

import zipfile

import pytest
import sqlalchemy as sa

from archiver.model.qa import PageCheck, SiteCheck
from archiver.search.backends.opensearch_client import OpenSearchClient
from archiver.storage.qa import QaResults
from archiver.store import layout
from reports.render.published import address_mark
from tests.support import jobs, traces
from tests.support.crawled import links
from tests.support.pictures import _described, drawn, encoded
from tests.support.records import members, page, record, save
from tests.support.rewriting import command, erase, noise, replayed

pytestmark = pytest.mark.slow

#: In the erased pages' text, their links' text, a picture's metadata, and records about them.
SECRETS = ("zebrafinch", "quetzalanchor", "xenopsexif", "yellowhammer", "wombatthumb")
CASE = "http://jornal.pt/caso/"
SHARED = f"Condições de utilização {noise(1)}"


def is_erased(capture):
    return capture.url.startswith(CASE)


def fill(archive, web, folder):
    photo = encoded(drawn("face"), "JPEG", exif=_described("xenopsexif"))
    others = [f"/n{number}" for number in range(30)]
    web.page("http://jornal.pt/", links("/caso/", "/caso/termos", "/z-termos", *others))
    for path in others:
        web.page(f"http://jornal.pt{path}", f"<title>Notícia</title>O tempo {path} e o mar")
    text = "<title>Zebrafinch</title>O zebrafinch foi julgado <a href=/n1>quetzalanchor</a>"
    text += "<img src=foto.jpg alt=zebrafinch><p>O zebrafinch fala <audio src=/som.mp3></audio>"
    web.page(CASE, text)
    web.page(f"{CASE}foto.jpg", photo, type="image/jpeg")
    web.page("http://jornal.pt/som.mp3", b"ID3" + bytes(500), type="audio/mpeg")
    web.page(f"{CASE}termos", SHARED)
    web.page("http://jornal.pt/z-termos", SHARED)
    for name in ("first", "second"):
        command(archive, "crawl", "--crawl", name, "http://jornal.pt/")

    old = "2010-01-01T00:00:00Z"
    data = [page(CASE, b"antigo yellowhammer", old), page("http://outro.pt/", b"fica", old)]
    data.append(record("metadata", CASE, b"outlink: yellowhammer", old))
    data.append(record("resource", f"urn:text:{CASE}", b"yellowhammer", old))
    thumbnails = [record("resource", f"urn:thumbnail:{CASE}", b"wombatthumb", old)]
    with zipfile.ZipFile(folder / "old.wacz", "w") as package:
        package.writestr("archive/data.warc.gz", b"".join(members(data)))
        package.writestr("archive/screenshots.warc.gz", b"".join(members(thumbnails)))
        package.writestr("pages/pages.jsonl", "yellowhammer")
    command(archive, "import", folder / "old.wacz", "--crawl", "old")

    # A repair leaves a copy in quarantine.
    stores, key = archive.storage.stores, next(archive.captures(CASE, crawl="first")).file
    stores.replicas[0].put(key, stores.primary.get(key) + b"damage")
    assert jobs.verify(archive, repair=True).is_whole
    checks = [
        PageCheck(url=url, timestamp="2020", text_match=1) for url in (CASE, "http://jornal.pt/")
    ]
    check = SiteCheck(site="jornal.pt", run="1", checked="2020", pages=tuple(checks))
    QaResults(stores, archive.storage.crawl("first").uid).save(check, b"zebrafinch")
    stores.put(f"{layout.REPORTS}web.html", (address_mark(CASE) + address_mark("b.pt")).encode())
    save(archive.root / "exports/all.wacz", b"zebrafinch")
    save(archive.root / "console/1-a/output.log", f"Failed: {CASE}foto.jpg.".encode())
    save(archive.root / "console/1-a/status", b"0")


def check_the_rest(archive, expected):
    assert replayed(archive) == expected
    assert not archive.search("zebrafinch") and not archive.search("quetzalanchor")
    assert [hit.url for hit in archive.search("utilização")] == ["http://jornal.pt/z-termos"]
    assert len(archive.search("mar", limit=50)) == 30
    command(archive, "verify", "--records")


def test_nothing_is_left_in_the_folder_the_store_or_the_replica(archive, web, tmp_path):
    fill(archive, web, tmp_path)
    expected = replayed(archive, without=is_erased)
    before = " ".join(traces.in_folder(archive.root, "zebrafinch"))
    for place in ("catalog.sqlite", "store/warcs", "replica/quarantine", "tables/documents"):
        assert place in before
    assert {"search", "pictures/search"} <= set(before.split())
    assert all(traces.in_folder(archive.root, secret) for secret in SECRETS)

    result = erase(archive, f"{CASE}*", "--json").json

    assert (result["captures"], result["unreached"]) == (7, [])
    assert traces.in_folder(archive.root, *SECRETS) == []
    check_the_rest(archive, expected)
    assert (archive.root / "search/purged.json").read_text() != "{}", "merged, not made again"
    stores = archive.storage.stores
    (check,) = QaResults(stores, archive.storage.crawl("first").uid).sites()
    assert [each.url for each in check.pages] == ["http://jornal.pt/"]
    assert stores.get("reports/web.html").decode() == "(erased)" + address_mark("b.pt")
    assert (archive.root / "console/1-a/output.log").read_text() == "Failed: (erased)."

    # The index that was merged by hand takes further changes, and a further erasure.
    command(archive, "crawl", "--crawl", "third", "http://jornal.pt/")
    erase(archive, "--crawl", "third")
    check_the_rest(archive, expected)
    command(archive, "rebuild")
    check_the_rest(archive, expected)
    assert traces.in_folder(archive.root, *SECRETS) == []


def test_nothing_is_left_on_s3_postgresql_or_opensearch(
    make_archive, web, tmp_path, seaweedfs, postgresql, opensearch
):
    settings = {"store.url": seaweedfs.new_url(), "store.replicas": [seaweedfs.new_url()]}
    settings |= {"catalog.url": postgresql.new_url(), "search.url": opensearch.new_url()}
    archive = make_archive(settings | {"compute.workers": 1})
    fill(archive, web, tmp_path)
    expected = replayed(archive, without=is_erased)

    def places(*words):
        with archive.storage.catalog.read() as connection:
            connection.execute(sa.text("CHECKPOINT"))
            database = "SELECT oid FROM pg_database WHERE datname = current_database()"
            tables = postgresql.folder / f"data/base/{connection.scalar(sa.text(database))}"
        client = OpenSearchClient(settings["search.url"], 60, 60)
        indexes = client.request("GET", f"/{client.index}*/_settings").values()
        data = opensearch.home / "data/nodes/0/indices"
        folders = [data / index["settings"]["index"]["uuid"] for index in indexes]
        found = {
            "folder": traces.in_folder(archive.root, *words),
            "s3": [key for s in archive.storage.stores.all for key in traces.in_store(s, *words)],
            "postgresql": traces.in_folder(tables, *words),
            "opensearch": [path for each in folders for path in traces.in_folder(each, *words)],
        }
        return {place: paths for place, paths in found.items() if paths}

    assert places("zebrafinch").keys() == {"folder", "s3", "postgresql", "opensearch"}

    assert erase(archive, f"{CASE}*", "--json").json["unreached"] == []

    assert places(*SECRETS) == {}
    check_the_rest(archive, expected)
    copies = [page(f"http://copia.pt/{number}", noise(2).encode()) for number in range(3)]
    command(archive, "import", save(tmp_path / "copies.warc.gz", *members(copies)))
    expected = replayed(archive)
    assert command(archive, "compact", "--json").json["revisits"] == 2
    command(archive, "rebuild")
    check_the_rest(archive, expected)
