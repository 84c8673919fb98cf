"""`compact` stores each payload once, and every capture replays as before."""

import gzip

import pytest
from warcio.archiveiterator import ArchiveIterator

from pipelines import indexing
from tests.support import traces
from tests.support.records import ARC_START, arc_record, flip, http, members, page, record, save
from tests.support.rewriting import assert_whole, command, erase, noise, replayed
from tests.support.warcs import Page, add_pages, import_files, write_warc

BODY = noise(1).encode()


def compact(archive, *options):
    return command(archive, "compact", "--json", "--no-index", *options).json


def stored_bytes(archive):
    paths = archive.root.glob("store/warcs/**/*")
    return sum(p.stat().st_size for p in paths if p.name.endswith((".warc", ".warc.gz", ".arc")))


def revisits(archive):
    return [capture.url for capture in archive.captures() if capture.revisit]


def test_duplicates_become_revisits_that_other_tools_can_read(archive, tmp_path):
    later = "2021-01-01T00:00:00.123Z"
    unique = page("http://b.pt/unique", b"unique", later)
    copy = record("response", "http://b.pt/", http(BODY, Server="b"), later, IP_Address="192.0.2.7")
    paths = [
        save(tmp_path / "late.warc", copy, unique),
        save(tmp_path / "early.warc.gz", *members(page(f"http://a.pt/{n}", BODY) for n in (1, 2))),
    ]
    import_files(archive, *paths)
    expected, before = replayed(archive), stored_bytes(archive)

    planned = compact(archive, "--dry-run")
    assert stored_bytes(archive) == before and not revisits(archive)
    result = compact(archive)

    assert result == planned
    assert (result["bytes_before"], result["bytes_after"]) == (before, stored_bytes(archive))
    assert revisits(archive) == ["http://a.pt/2", "http://b.pt/"]
    plain = next(archive.root.glob("store/warcs/**/*-late-*.warc"))
    assert plain.read_bytes().endswith(unique)
    with plain.open("rb") as file:
        revisit = next(ArchiveIterator(file))
    names = "Type", "Date", "IP-Address", "Refers-To-Target-URI"
    values = [revisit.rec_headers[f"WARC-{name}"] for name in names]
    assert values == ["revisit", later, "192.0.2.7", "http://a.pt/1"]
    assert revisit.http_headers["Server"] == "b"
    assert compact(archive)["files"] == 0
    assert_whole(archive, expected)
    assert [outcome.result for outcome in import_files(archive, *paths)] == ["known", "known"]


@pytest.mark.slow
def test_a_record_stays_whole_if_a_revisit_of_it_would_not_be_the_same(archive, tmp_path):
    later, zipped = "2021-01-01T00:00:00Z", gzip.compress(BODY)
    named = {"Refers_To_Target_URI": "http://b.pt/needed", "Refers_To_Date": later}
    records = [
        page("http://a.pt/first", BODY),
        page("http://b.pt/needed", BODY, later),
        record("revisit", "http://b.pt/revisit", http(), later, **named),
        record("response", "http://b.pt/zipped", http(zipped, Content_Encoding="gzip"), later),
        record("response", "http://b.pt/length", http(BODY, Content_Length=len(BODY)), later),
        record("response", "http://b.pt/100", b"HTTP/1.1 100 Continue\r\n\r\n" + http(BODY), later),
        page("http://b.pt/cut", BODY, later, Truncated="length"),
        *(page(f"http://b.pt/short{number}", b"x") for number in (1, 2)),
    ]
    import_files(archive, save(tmp_path / "a.warc.gz", *members(records)))
    arc = arc_record("http://c.pt/", http(BODY), "20220101000000")
    import_files(archive, save(tmp_path / "a.arc", ARC_START, arc))
    outside = save(tmp_path / "outside.warc", page("http://d.pt/", BODY, "2001-01-01T00:00:00Z"))
    import_files(archive, outside, in_place=True)

    result = compact(archive)

    assert (result["files"], result["arc_files"], result["in_place_files"]) == (0, 1, 1)


@pytest.mark.slow
def test_no_revisit_refers_to_a_record_that_a_replica_has_damaged(archive):
    add_pages(archive, "one", [Page("http://a.pt/", BODY)])
    replica, key = archive.storage.stores.replicas[0], next(archive.captures()).file
    replica.put(key, flip(replica.get(key), 900))
    add_pages(archive, "two", [Page(f"http://b.pt/{n}", BODY, f"202{n}0101000000") for n in (1, 2)])
    compact(archive)
    assert {capture.original_url for capture in archive.captures()} == {None, "http://b.pt/1"}


@pytest.mark.slow
def test_the_imported_file_restores_a_compacted_one_that_is_lost(archive, tmp_path):
    path = write_warc(tmp_path / "a.warc.gz", [Page(f"http://a.pt/{n}", BODY) for n in (1, 2)])
    import_files(archive, path)
    compact(archive)
    archive.storage.stores.delete(next(archive.captures()).file)
    (outcome,) = import_files(archive, path)
    assert outcome.captures == 2


@pytest.mark.slow
def test_search_is_the_same_and_a_later_erasure_reaches_the_earlier_files(archive):
    text = f"cegonha {noise(1)}"
    pages = [Page(f"http://a.pt/{n}", text) for n in (1, 2)]
    add_pages(archive, "one", [*pages, Page("http://a.pt/caso", "zebrafinch")], index=True)
    replica, key = archive.storage.stores.replicas[0], next(archive.captures()).file
    replica.put(key, replica.get(key) + b"damage")
    command(archive, "verify", "--repair")
    before = archive.search("cegonha")

    command(archive, "compact")

    assert archive.search("cegonha") == before and not indexing.pending(archive.storage.catalog)
    assert len(list(archive.root.glob("store/tables/captures/*/*"))) == 1
    erase(archive, "http://a.pt/caso")
    assert not traces.in_folder(archive.root, "zebrafinch")
