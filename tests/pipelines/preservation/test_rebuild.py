import gzip
import shutil

import pytest

from archiver import Archive, tables
from archiver.access.view import CaptureView
from archiver.catalog import fetches, files
from archiver.errors import ArchiverError, Damaged
from archiver.model.capture import Selection
from archiver.model.rules import Visitor
from archiver.ops import status
from archiver.storage import categories
from archiver.store import layout
from pipelines import indexing
from pipelines.preservation import rebuild
from tests.support.cli import run
from tests.support.cluster import Cluster
from tests.support.jobs import rebuild_catalog, verify
from tests.support.records import bodies, flip, members, page, save
from tests.support.warcs import Page, add_pages, import_files
from tests.support.web import Web, response

WORDS = "<title>Pesca</title><p>A pesca da sardinha é uma tradição das vilas da costa portuguesa."


ODD = {
    "/bare": b"<p>A body with no head",
    "/early": b"\r\nHTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\nno colon\n\nlines\r\n\r\n",
    "/cut": b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nonly this",
    "/half-a-head": b"HTTP/1.1 200 OK\r\nContent-Type: text/ht",
    "/chunked": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
}


def small_web(web):
    for path, answer in ODD.items():
        web.answer(f"http://a.pt{path}", lambda request, answer=answer: iter([answer]))
    links = "".join(
        f'<a href="{to}">x</a>' for to in ("/copy", "/moved", "/no", "/gone", "//x.es/", *ODD)
    )
    web.page("http://a.pt/robots.txt", "User-agent: *\nDisallow: /no", type="text/plain")
    web.page("http://a.pt/", f'{WORDS}{links}<img src="//cdn.io/i.png"><a href="/secret">s</a>')
    web.page("http://a.pt/secret", f"{WORDS} Segredo.")
    web.page("http://cdn.io/i.png", b"\x89PNG", type="image/png")
    web.redirect("http://a.pt/moved", "/copy")
    packed = gzip.compress(WORDS.encode(), mtime=0)

    def conditional(request):
        if any(name.lower() == "if-none-match" for name in request.headers):
            return response(status=304, type=None, headers={"ETag": '"1"'})
        return response(packed, headers={"Content-Encoding": "gzip", "ETag": '"1"'})

    web.answer("http://a.pt/copy", conditional)


@pytest.fixture(scope="module")
def used_archive(tmp_path_factory):
    """Crawled twice, refreshed, imported into, renamed, blocked and categorised."""
    folder = tmp_path_factory.mktemp("lived-in")
    with Web() as web:
        small_web(web)
        settings = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
        archive = Archive.create(
            folder / "a", "pt", "t@example.org", settings | {"store.replicas": ["replica"]}
        )
        for year in ("2020", "2021"):
            dated = Archive.open(archive.root, {"crawl.simulated_date": year})
            run(dated, "crawl", "http://a.pt/", "--crawl", year, "--no-index")
        run(archive, "refresh", "--crawl", "fresh", "--budget", "20", "--no-index")
    old = Page("http://old.pt/", WORDS, "20050101000000")
    add_pages(
        archive, "misnamed", [Page("http://old.pt/", timestamp="20060101000000", revisit_of=old)]
    )
    add_pages(archive, "misnamed", [old])
    import_files(
        archive, save(folder / "whole.warc.gz", gzip.compress(page("http://w.pt/", b"1") * 2))
    )
    run(archive, "edit-crawl", "misnamed", "--name", "inherited", "--series", "old")
    archive.rulebook.block("http://a.pt/secret", reason="asked")
    run(archive, "categories", "add", "Mar", "a.pt")
    indexing.index(archive.storage, archive.settings)
    archive.close()
    return archive.root, everything(Archive.open(archive.root))


def everything(archive):
    """Everything that the archive reports about itself."""
    with archive, archive.storage.catalog.read() as connection, tables.connect(archive) as duck:
        rows = {t: sorted(map(repr, duck.execute(f"FROM {t}").fetchall())) for t in tables.Table}
        return {
            "captures": list(archive.captures()),
            "bodies": bodies(archive),
            "crawls": archive.storage.crawls(),
            "logs": {
                f.key: list(fetches.of_file(connection, f.id)) for f in files.find(connection)
            },
            "rules": archive.rulebook.rules(),
            "public": list(archive.view(Visitor()).captures(Selection())),
            "categories": categories.load(archive.storage),
            "hits": {(hit.url, hit.timestamp, hit.versions) for hit in archive.search("sardinha")},
            "tables": rows,
        }


def copy_of(root, tmp_path, *names):
    """Only these of an archive's files and folders."""
    (target := tmp_path / "copy").mkdir()
    for name in ("archive.toml", *names):
        (shutil.copytree if (root / name).is_dir() else shutil.copy)(root / name, target / name)
    return Archive.open(target)


def forget_catalog(archive):
    archive.close()
    for path in archive.root.glob("catalog.sqlite*"):
        path.unlink()
    return Archive.open(archive.root)


@pytest.mark.slow
def test_the_sample_has_what_a_rebuild_could_lose(used_archive):
    before = used_archive[1]
    assert {capture.scope for capture in before["captures"]} == {"core", "embed", "support", None}
    assert {c.crawl for c in before["captures"] if c.revisit} == {"2021", "fresh", "inherited"}
    assert any(entry.status == 304 for log in before["logs"].values() for entry in log)
    assert len(before["public"]) < len(before["captures"])
    assert {f"http://a.pt{path}" for path in ODD} <= {url for url, _ in before["bodies"]}
    assert len(before["hits"]) == 4
    assert all(before["tables"].values())


@pytest.mark.parametrize("kept", ["store", "replica"])
@pytest.mark.slow
def test_all_comes_back_from_the_settings_and_one_store_alone(used_archive, tmp_path, kept):
    archive = copy_of(used_archive[0], tmp_path, kept)
    assert "archiver rebuild" in run(archive, "captures", status=1).err

    run(archive, "rebuild")

    assert everything(archive) == used_archive[1]


@pytest.mark.slow
def test_a_rebuild_over_a_valid_catalog_changes_nothing(used_archive, tmp_path):
    archive = Archive.open(shutil.copytree(used_archive[0], tmp_path / "copy"))
    run(archive, "rebuild")
    assert everything(archive) == used_archive[1]


@pytest.mark.slow
def test_moving_to_the_cluster_loses_nothing(
    used_archive, tmp_path, seaweedfs, postgresql, opensearch
):
    """The steps of docs/guides/preserve.md."""
    root, bucket = shutil.copytree(used_archive[0], tmp_path / "copy"), seaweedfs.new_url()
    run(Archive.open(root, {"store.replicas": [bucket]}), "verify", "--repair")
    with Cluster(workers=2) as dask:
        cluster = {
            "store.url": bucket,
            "store.replicas": [],
            "catalog.url": postgresql.new_url(),
            "search.url": opensearch.new_url(),
            "compute.scheduler": dask.address,
        }
        moved = Archive.open(copy_of(root, root).root, cluster)
        shutil.rmtree(root / "store")
        run(moved, "rebuild")
        run(moved, "verify", "--records")
        assert everything(moved) == used_archive[1]

        for name in "abc":
            save(tmp_path / f"in/{name}.warc", page(f"http://new.pt/{name}", b"new"))
        shutil.copy(tmp_path / "in/a.warc", tmp_path / "in/a-again.warc")
        run(moved, "import", tmp_path / "in", "--no-index")
        assert len(list(moved.captures("new.pt", match="host"))) == 3


def test_a_rebuild_that_is_interrupted_is_detected_and_can_be_finished(archive, monkeypatch):
    add_pages(archive, "c", [Page("http://a.pt/", "one")])
    archive = forget_catalog(archive)
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(rebuild, "register", lambda *_: 1 / 0)
        rebuild_catalog(archive)

    assert status.status(archive.storage).waiting.arriving == 1
    assert not verify(archive).is_whole
    rebuild_catalog(archive)
    assert archive.get("http://a.pt/") == b"one"


def test_what_is_damaged_everywhere_is_named_and_the_rest_comes_back(archive, tmp_path):
    records = members([page(f"http://a.pt/{number}", b"x") for number in range(3)])
    (damaged_file,) = import_files(archive, save(tmp_path / "a.warc.gz", *records), crawl="c")[
        0
    ].files
    (bare,) = import_files(
        archive, save(tmp_path / "b.warc", page("http://b.pt/", b"")), crawl="c"
    )[0].files
    store, crawl = archive.storage.stores.primary, layout.crawl_key(archive.storage.crawl("c").uid)
    store.put(damaged_file, flip(store.get(damaged_file), len(records[0]) + 50))
    store.delete(bare + layout.MANIFEST_SUFFIX)
    store.delete(crawl)
    archive = forget_catalog(archive)

    done = run(archive, "rebuild", "--no-index", status=1)

    assert all(name in done.err for name in (damaged_file, bare, crawl))
    assert [capture.url for capture in archive.captures()] == ["http://a.pt/0", "http://a.pt/2"]


def test_a_crawl_whose_record_is_lost_stays_hidden_until_it_is_named(archive):
    for name in ("trial", "open"):
        add_pages(archive, name, [Page(f"http://a.pt/{name}", name)])
    archive.rulebook.block(crawl="trial", reason="not yet")
    uids = {crawl.name: crawl.uid for crawl in archive.storage.crawls()}
    for uid in uids.values():
        archive.storage.stores.primary.delete(layout.crawl_key(uid))
    archive = forget_catalog(archive)

    def public():
        hidden = archive.rulebook.access_filter(Visitor())
        return [each.url for each in CaptureView(archive.storage, hidden).captures(Selection())]

    run(archive, "rebuild", "--no-index", status=1)
    assert public() == []

    for name, uid in uids.items():
        run(archive, "edit-crawl", uid, "--name", name)
    assert public() == ["http://a.pt/open"]
    assert not archive.rulebook.access_filter(Visitor()).hides("pt,a)/", "2020", None, uids["open"])


def test_the_captures_of_a_missing_file_are_kept_and_counted(archive):
    add_pages(archive, "c", [Page("http://a.pt/1"), Page("http://a.pt/2")])
    archive.storage.stores.primary.delete(next(archive.captures()).file)
    rebuilt = rebuild_catalog(archive)
    assert (rebuilt.captures, len(rebuilt.problems), len(list(archive.captures()))) == (2, 1, 2)


def test_a_rule_that_cannot_be_read_stops_a_rebuild_before_anything_is_shown(archive):
    add_pages(archive, "c", [Page("http://a.pt/", "one")])
    key = layout.rule_key(archive.rulebook.block("http://a.pt/", reason="asked").id)
    archive.storage.stores.put(key, b'{"id": ')
    archive = forget_catalog(archive)

    with pytest.raises(Damaged, match=key):
        rebuild_catalog(archive)
    with pytest.raises(ArchiverError, match="rebuild"):
        archive.get("http://a.pt/")


def test_a_new_archive_has_nothing_to_rebuild_or_to_repair(archive):
    assert rebuild_catalog(archive) == rebuild.RebuildResult()
    assert verify(archive, repair=True).findings == []


def test_a_store_that_is_gone_does_not_empty_the_catalog(archive):
    add_pages(archive, "c", [Page("http://a.pt/", "one")])
    shutil.rmtree(archive.root / "store")

    with pytest.raises(ArchiverError, match="Nothing was changed"):
        rebuild_catalog(archive)
    assert len(list(archive.captures())) == 1
