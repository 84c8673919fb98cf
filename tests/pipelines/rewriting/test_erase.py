"""What `erase` selects, what it keeps, and what may not come back."""

import gzip
import json
import shutil
import zipfile

import pytest
from warcio.archiveiterator import ArchiveIterator

from archiver.storage import erasures
from pipelines import indexing
from pipelines.preservation.fixity import audit
from tests.support import jobs, traces
from tests.support.records import (
    ARC_START,
    arc_record,
    flip,
    http,
    members,
    page,
    record,
    save,
    sha1,
)
from tests.support.rewriting import assert_whole, command, erase, forget_catalog, noise, replayed
from tests.support.warcs import Page, add_pages, write_warc

pytestmark = pytest.mark.slow

URL = "http://a.pt/caso"
SECRET, KEPT = Page(URL, "zebrafinch"), Page("http://a.pt/fica", "fica")


@pytest.fixture(autouse=True)
def without_indexing(monkeypatch):
    monkeypatch.setattr(indexing, "index_and_purge", lambda *_: None)


def others(archive):
    return replayed(archive, without=lambda capture: capture.url == URL)


def urls(archive):
    return [capture.url for capture in archive.captures()]


def imported(archive, path, *options):
    return command(archive, "import", path, "--no-index", "--json", *options).json


def test_it_shows_what_would_go_and_asks(archive):
    add_pages(archive, "one", [SECRET, KEPT, Page("http://copia.pt/", SECRET.body)])
    for typed in ("", "n\n"):
        asked = command(archive, "erase", URL, "--reason", "Order", typed=typed, status=1)
        assert "1 capture of 1 URL" in asked.out and "which stay:\n  http://copia.pt/" in asked.out
    assert erase(archive, URL, "--dry-run", "--json").json["captures"] == 1
    assert len(urls(archive)) == 3 and not erasures.every(archive.storage)
    assert json.loads(archive.storage.stores.get("format.json")) == {"format": 1}

    command(archive, "erase", URL, "--reason", "Order", "--author", "Rita", typed="y\n")

    assert urls(archive) == [KEPT.url, "http://copia.pt/"]
    stored = json.loads(next(archive.root.glob("replica/erasures/*")).read_text())
    assert (stored["url"], stored["author"], stored["captures"]) == (URL, "Rita", 1)
    for store in archive.storage.stores.all:
        assert json.loads(store.get("format.json")) == {"format": 2}


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--from", "2020"],
        ["", "--crawl", "one"],
        [URL, "--crawl", ""],
        [URL, "--to", ""],
        ["*"],
    ],
)
def test_an_unclear_order_is_refused(archive, arguments):
    add_pages(archive, "one", [SECRET])
    erase(archive, *arguments, status=2)
    assert urls(archive) == [URL]


def test_only_the_named_dates_go_with_the_records_about_them(archive, tmp_path):
    def visit(date, word):
        own = f"<urn:uuid:{word}>"
        return [
            record(
                "request", URL, b"POST / HTTP/1.1\r\n\r\n" + word.encode(), date, Concurrent_To=own
            ),
            page(URL, word.encode(), date, Record_ID=own),
            record("metadata", URL, word.encode(), date),
        ]

    kept = [*visit("2019-06-01T00:00:00Z", "antes"), *visit("2021-06-01T00:00:00Z", "depois")]
    late = record("resource", f"urn:text:{URL}", b"zebrafinch", "2021-01-01T00:00:09Z")
    gone = [*visit("2020-12-31T23:59:59Z", "zebrafinch"), late]
    imported(archive, save(tmp_path / "a.warc", *kept[:3], *gone, *kept[3:]))
    expected = replayed(archive, without=lambda capture: capture.timestamp.startswith("2020"))

    erase(archive, URL, "--from", "2020", "--to", "2020")

    assert next(archive.root.glob("store/warcs/**/*.warc")).read_bytes() == b"".join(kept)
    assert all(capture.request_record for capture in archive.captures())
    assert not erasures.is_erased(archive.storage, URL)
    assert_whole(archive, expected)


def test_revisits_that_stay_keep_their_payload_and_their_heads(archive, tmp_path):
    body, first = gzip.compress(noise(1).encode()), "2020-01-01T00:00:00Z"
    head = {"Content_Encoding": "gzip", "Content_Length": len(body)}
    named = {"Refers_To_Target_URI": URL, "Refers_To_Date": first, "Payload_Digest": sha1(body)}
    unchanged = "http://netpreserve.org/warc/1.0/revisit/server-not-modified"
    files = [
        [record("response", URL, http(body, **head)), page("http://a.pt/x", b"x")],
        [record("revisit", f"http://b.pt/{n}", http(Server=n, **head), **named) for n in (1, 2)],
        [
            record("revisit", "http://c.pt/304", Profile=unchanged, **named),
            record("revisit", URL, http(**head), "2021-01-01T00:00:00Z", **named),
        ],
        # It names only a revisit that is erased.
        [record("revisit", "http://d.pt/", Refers_To_Target_URI=URL, Refers_To_Date="2021-01-01")],
    ]
    for number, records in enumerate(files):
        imported(archive, save(tmp_path / f"{number}.warc.gz", *members(records)))
    expected = others(archive)
    assert len(expected) == 5

    erase(archive, URL)

    assert sum(not c.revisit for c in archive.captures() if c.size > 1) == 1
    assert not traces.in_folder(archive.root / "store/warcs", URL)
    for path in archive.root.glob("store/warcs/**/*.warc.gz"):
        with path.open("rb") as file:
            for each in ArchiveIterator(file, check_digests="raise"):
                each.content_stream().read()
    assert_whole(archive, expected)


def test_an_arc_file_and_a_file_in_place(archive, tmp_path):
    kept = ARC_START + arc_record(KEPT.url, http(b"fica"))
    imported(archive, save(tmp_path / "a.arc", kept, arc_record(URL, http(b"zebrafinch"))))
    outside = write_warc(tmp_path / "outside.warc.gz", [SECRET, KEPT])
    data = outside.read_bytes()
    imported(archive, outside, "--in-place")
    expected = others(archive)

    result = erase(archive, URL)

    assert f"Not reached: {outside}" in result.err and outside.read_bytes() == data
    assert next(archive.root.glob("store/warcs/**/*.arc")).read_bytes() == kept
    outside.unlink()
    assert_whole(archive, expected)
    assert not traces.in_folder(archive.root, "zebrafinch")


def test_a_package_of_a_file_that_was_imported_before_goes_too(archive, tmp_path):
    imported(archive, write_warc(tmp_path / "a.warc.gz", [SECRET, KEPT]))
    with zipfile.ZipFile(tmp_path / "a.wacz", "w") as package:
        package.write(tmp_path / "a.warc.gz", "archive/a.warc.gz")
    imported(archive, tmp_path / "a.wacz")
    assert any("originals" in path for path in traces.in_folder(archive.root, "zebrafinch"))

    erase(archive, URL)
    assert not traces.in_folder(archive.root, "zebrafinch")
    imported(archive, tmp_path / "a.wacz")
    assert not traces.in_folder(archive.root, "zebrafinch") and urls(archive) == [KEPT.url]


def test_an_import_does_not_bring_it_back_until_it_is_allowed(archive, tmp_path):
    first = write_warc(tmp_path / "first.warc.gz", [SECRET, KEPT])
    imported(archive, first)
    erasure = erase(archive, URL, "--json").json["id"]
    forget_catalog(archive)
    jobs.rebuild_catalog(archive)

    assert imported(archive, first)["result"] == "known"
    shared = Page(URL, "partilhado", "20210101000000")
    pages = [
        shared,
        Page(URL, "zebrafinch", "20220101000000"),
        Page("http://b.pt/", revisit_of=shared),
    ]
    other = imported(archive, write_warc(tmp_path / "other.warc.gz", pages), "--in-place")
    assert other["captures"] == 1 and "left out: 2" in other["problems"][0]["problem"]
    assert archive.get("http://b.pt/") == b"partilhado"
    assert imported(archive, write_warc(tmp_path / "only.warc.gz", [SECRET]))["result"] == "erased"
    assert not traces.in_folder(archive.root, "zebrafinch")

    command(archive, "erasures", "allow", erasure, "--reason", "Overturned")
    imported(archive, first)
    assert urls(archive) == [URL, KEPT.url, "http://b.pt/"]
    imported(archive, tmp_path / "other.warc.gz")
    assert urls(archive) == [URL, URL, URL, KEPT.url, "http://b.pt/"]
    assert_whole(archive, replayed(archive))


def test_an_erased_crawl_frees_its_name_and_keeps_out_only_its_own_captures(archive, tmp_path):
    path = write_warc(tmp_path / "a.warc.gz", [SECRET])
    imported(archive, path, "--crawl", "trial")
    erasure = erase(archive, "--crawl", "trial", "--json").json["id"]

    assert not archive.storage.crawls() and not erasures.is_erased(archive.storage, URL)
    assert erase(archive, "--crawl", "trial", "--json").json["id"] == erasure
    assert imported(archive, path)["result"] == "erased"
    add_pages(archive, "trial", [Page(URL, "novo", "20210101000000")])
    command(archive, "erasures", "allow", erasure, "--reason", "A mistake")
    assert imported(archive, path, "--crawl", "trial")["result"] == "imported"
    assert urls(archive) == [URL, URL]
    assert_whole(archive, replayed(archive))
    assert [crawl.name for crawl in archive.storage.crawls()] == ["trial"]


def test_every_replica_takes_part_and_one_that_comes_back_is_cleared(archive, tmp_path):
    add_pages(archive, "one", [SECRET, KEPT])
    replica, expected = archive.root / "replica", others(archive)
    replica.rename(tmp_path / "away")
    assert "every replica must take part" in erase(archive, URL, status=1).err
    assert len(urls(archive)) == 2

    command(archive, "-s", "store.replicas=[]", "erase", URL, "--reason", "Order", "--yes")
    (tmp_path / "away").rename(replica)
    forget_catalog(archive)
    jobs.rebuild_catalog(archive)

    assert replayed(archive) == expected
    assert "an erasure should have deleted it" in command(archive, "verify", status=1).out
    command(archive, "verify", "--repair")
    assert not traces.in_folder(archive.root, "zebrafinch")
    shutil.rmtree(archive.root / "store")
    forget_catalog(archive)
    jobs.rebuild_catalog(archive)
    assert replayed(archive) == expected and erasures.is_erased(archive.storage, URL)


@pytest.mark.parametrize("stores", [["store"], ["replica"], ["store", "replica"]], ids="+".join)
@pytest.mark.parametrize("how", ["deleted", "cut", "another number"])
def test_a_damaged_marker_is_found_and_repaired(archive, stores, how):
    add_pages(archive, "trial", [SECRET, KEPT])
    erase(archive, URL, "--crawl", "trial")
    paths = [path for store in stores for path in (archive.root / store).rglob("*.replaced")]
    whole = paths[0].read_bytes()
    for path in paths:
        path.unlink()
        if how != "deleted":
            changed = whole.replace(b'"captures": [', b'"captures": [1')
            path.write_bytes(whole[:99] if how == "cut" else changed)

    findings = command(archive, "verify", "--json", status=1).json["findings"]
    kind = "missing" if how == "deleted" else "damaged"
    assert [finding["trouble"] for finding in findings] == [kind] * len(stores)
    command(archive, "verify", "--repair")
    assert [path.read_bytes() for path in paths] == [whole] * len(stores)


def test_a_rebuild_names_a_marker_that_it_cannot_read(archive):
    add_pages(archive, "trial", [SECRET, KEPT])
    expected = others(archive)
    erase(archive, URL, "--crawl", "trial")
    for path in archive.root.rglob("*.replaced"):
        path.write_bytes(b"{")
    forget_catalog(archive)
    (problem,) = jobs.rebuild_catalog(archive).problems
    assert ".replaced: it cannot be read in any store" in problem
    assert replayed(archive) == expected


def test_a_file_is_rewritten_only_from_a_valid_copy(archive):
    add_pages(archive, "one", [SECRET, KEPT])
    expected, key = others(archive), next(archive.captures()).file
    data = archive.storage.stores.get(key)
    archive.storage.stores.put(key, flip(data, len(data) - 30))
    assert "No copy of" in erase(archive, URL, status=1).err
    assert "not finished" in command(archive, "erasures").out
    assert "erasures finish" in command(archive, "status").out

    archive.storage.stores.replicas[0].put(key, data)
    command(archive, "erasures", "finish", erasures.every(archive.storage)[0].id)
    assert_whole(archive, expected)


def test_a_catalog_from_before_an_erasure_destroys_nothing(archive, tmp_path):
    add_pages(archive, "one", [SECRET, KEPT])
    expected = others(archive)
    archive.storage.catalog.close()
    shutil.copy(archive.root / "catalog.sqlite", tmp_path / "backup")
    erase(archive, URL)
    forget_catalog(archive)
    shutil.copy(tmp_path / "backup", archive.root / "catalog.sqlite")

    assert "archiver rebuild" in erase(archive, "--crawl", "one", status=1).err
    jobs.rebuild_catalog(archive)
    assert_whole(archive, expected)


def test_a_revisit_that_a_killed_rebuild_had_not_reached_keeps_its_payload(archive, monkeypatch):
    def stop(*_arguments):
        raise InterruptedError

    add_pages(archive, "one", [SECRET])
    add_pages(archive, "two", [Page("http://b.pt/", revisit_of=SECRET)])
    expected = others(archive)
    forget_catalog(archive)
    with pytest.raises(InterruptedError):
        jobs.rebuild_catalog(archive, stop)
    assert "archiver rebuild" in erase(archive, URL, status=1).err

    forget_catalog(archive)
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr("pipelines.spool.revisits.resolve", stop)
        jobs.rebuild_catalog(archive)
    erase(archive, URL)
    assert replayed(archive) == expected


def test_a_repair_does_not_restore_a_file_that_was_erased_meanwhile(archive, monkeypatch):
    add_pages(archive, "one", [SECRET, KEPT])
    check_files = audit._check_files

    def after_erasure(*arguments):
        erase(archive, URL)
        yield from check_files(*arguments)

    monkeypatch.setattr(audit, "_check_files", after_erasure)
    assert not list(jobs.verify(archive, repair=True).findings)
    assert len(list(archive.root.glob("*/warcs/**/*.manifest.jsonl.gz"))) == 2
