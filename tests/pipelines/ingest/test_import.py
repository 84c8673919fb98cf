import bz2
import gzip
import io
import lzma
import os
import random
import subprocess
import zipfile

import pytest

from archiver.catalog import files
from archiver.errors import UsageError
from archiver.store import layout, open_store
from pipelines.ingest import ImportStatus, file_import, unpacking
from pipelines.ingest.containers import zstd
from tests.support.cli import run
from tests.support.jobs import rebuild_catalog, verify
from tests.support.records import bodies, flip, http, members, page, record, save
from tests.support.tools import wait_until
from tests.support.warcs import import_files

A, B, C = (f"http://a.pt/{name}" for name in "abc")
THEN = "20200101000000"
RECORDS = [page(A, b"one"), page(B, b"two")]
PLAIN, GZIPPED = b"".join(RECORDS), b"".join(members(RECORDS))
BOTH = {(A, THEN): b"one", (B, THEN): b"two"}


def zipped(content, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as package:
        for name, data in content.items():
            package.writestr(name, data)
    return buffer.getvalue()


def wacz(data=GZIPPED):
    return zipped({"archive/data.warc.gz": data, "datapackage.json": "{}"})


def zstd_with_dictionary():
    samples = [page(f"{A}{n}", b"body %d" % n) for n in range(200)]
    words = zstd.train_dict(samples, 2000)
    frame = b"\x5d\x2a\x4d\x18" + len(words.dict_content).to_bytes(4, "little") + words.dict_content
    return frame + b"".join(zstd.compress(one, zstd_dict=words) for one in RECORDS)


def stored(archive):
    """The bytes of each file in the store, by its key."""
    with archive.storage.catalog.read() as connection:
        return {
            f.key: archive.storage.stores.get(f.key)
            for f in files.find(connection)
            if not f.location
        }


FORMS = {
    "plain": PLAIN,
    "gzip": GZIPPED,
    "whole gzip": gzip.compress(PLAIN),
    "gzip twice": gzip.compress(GZIPPED),
    "gzip in blocks": b"".join(members(PLAIN[at : at + 90] for at in range(0, len(PLAIN), 90))),
    "bzip2": bz2.compress(PLAIN),
    "xz": lzma.compress(PLAIN),
    "zstd": zstd_with_dictionary(),
    "wacz": wacz(),
    "nested wacz": zipped(
        {"a.wacz": wacz(members(RECORDS)[0]), "../b": RECORDS[1]}, zipfile.ZIP_DEFLATED
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_format_is_detected_from_the_bytes_and_the_file_is_kept_unchanged(
    archive, tmp_path, form
):
    (outcome,) = import_files(archive, save(tmp_path / "in/misnamed.txt", FORMS[form]).parent)

    assert (outcome.result, outcome.problems) == (ImportStatus.IMPORTED, [])
    assert bodies(archive) == BOTH
    (key,) = (key for key, data in stored(archive).items() if data == FORMS[form])
    assert key.startswith(layout.WARCS if form in ("plain", "gzip") else layout.ORIGINALS)
    assert list((archive.root / "scratch").iterdir()) == []


def test_the_same_bytes_add_nothing_under_any_name_or_wrapping(make_archive, catalog_url, tmp_path):
    archive = make_archive({"catalog.url": catalog_url})
    import_files(archive, save(tmp_path / "a.wacz", wacz()), crawl="first")
    before = list(archive.storage.stores.primary.list(""))

    again = import_files(
        archive, tmp_path / "a.wacz", save(tmp_path / "b.warc.gz", GZIPPED), crawl="second"
    )

    assert [outcome.result for outcome in again] == [ImportStatus.KNOWN] * 2
    assert list(archive.storage.stores.primary.list("")) == before
    assert [crawl.name for crawl in archive.storage.crawls()] == ["first"]


def test_two_different_files_with_one_name_are_both_kept(archive, tmp_path):
    for folder, one in zip("xy", RECORDS, strict=True):
        save(tmp_path / "in" / folder / "crawl.warc", one)
    import_files(archive, tmp_path / "in")
    assert (bodies(archive), sorted(stored(archive).values())) == (BOTH, sorted(RECORDS))


def test_an_imported_crawl_has_the_dates_of_its_captures(archive, tmp_path):
    early, late = page(A, b"", "1999-05-01T00:00:00Z"), page(A, b"", "2001-01-02T03:04:05Z")
    import_files(archive, save(tmp_path / "a.warc", late, early))
    (crawl,) = archive.storage.crawls()
    assert (crawl.started, crawl.finished) == ("19990501000000", "20010102030405")
    assert (crawl.series, crawl.state) == ("domain", "complete")


def test_a_post_does_not_hide_a_get(archive, tmp_path):
    later = "2021-01-01T00:00:00Z"
    post = page(A, b"thanks", later, Record_ID="<urn:x>")
    request = record("request", A, b"POST /a HTTP/1.1\r\n\r\nq=1", later, Concurrent_To="<urn:x>")
    import_files(archive, save(tmp_path / "a.warc", page(A, b"form"), post, request))

    assert archive.get(A) == b"form"
    assert [capture.method for capture in archive.captures(A)] == ["GET", "POST"]


def test_a_resource_record_replays_as_a_response_of_its_type(archive, tmp_path):
    import_files(archive, save(tmp_path / "a.warc", record("resource", A, b"HTTP is a protocol")))
    (capture,) = archive.captures()
    with archive.unrestricted.open(capture) as response:
        assert (response.head.status, response.head.mime) == (200, "text/plain")
        assert b"".join(response.body()) == b"HTTP is a protocol"


def test_one_bad_file_never_stops_a_batch_and_each_problem_has_its_offset(archive, tmp_path):
    folder = tmp_path / "in"
    first, second, third = members([*RECORDS, page(C, b"three")])
    save(folder / "1-noise.warc.gz", random.Random(1).randbytes(5000))
    save(folder / "2-hurt.warc.gz", first, flip(second, len(second) - 6), third)
    save(folder / "3-empty.warc")
    save(folder / "4-notes.txt", b"not an archive")
    save(folder / "5-good\x1b[31m.warc", page("http://b.pt/", b"good"))
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.warc")

    done = run(archive, "import", folder, tmp_path / "gone.warc", "--no-index", "--json", status=1)

    assert {url for url, _ in bodies(archive)} == {A, C, "http://b.pt/"}
    assert f"2-hurt.warc.gz, offset {len(first)}: the response record of {B} is corrupt" in done.err
    assert "\x1b" not in done.err
    assert {row["file"].rpartition("/")[2][:6]: row["result"] for row in done.rows} == {
        **dict.fromkeys(["1-nois", "3-empt", "gone.w", "pipe.w"], "failed"),
        **{"2-hurt": "imported", "4-note": "skipped", "5-good": "imported"},
    }


def test_a_length_one_too_large_is_a_warning_and_the_pages_can_be_searched(archive, tmp_path):
    records = [page(A, b"<p>um"), page(B, b"<p>bacalhau", off_by=1), page(C, b"<p>tres")]
    done = run(archive, "import", save(tmp_path / "a.warc.gz", *members(records)))

    assert "Warning: " in done.err
    assert list(bodies(archive).values()) == [b"<p>um", b"<p>bacalhau", b"<p>tres"]
    assert [hit.url for hit in archive.search("bacalhau")] == [B]


@pytest.mark.parametrize("wrap", [gzip.compress, wacz])
def test_a_wrapped_file_that_is_cut_keeps_the_records_before_the_cut(archive, tmp_path, wrap):
    data = wrap(PLAIN + page(C, random.Random(1).randbytes(50_000)))
    (outcome,) = import_files(archive, save(tmp_path / "cut.wacz", data[:-20_000]))

    assert outcome.has_errors
    assert bodies(archive) == BOTH
    assert data[:-20_000] in stored(archive).values()


def test_a_bomb_and_endless_nesting_are_refused(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(file_import, "MIN_UNPACK_LIMIT", 1_000_000)
    bomb = save(tmp_path / "bomb.warc.bz2", bz2.compress(page(A, bytes(5_000_000))))
    nested = GZIPPED
    for _ in range(unpacking.MAX_DEPTH + 1):
        nested = zipped({"inner.wacz": nested})

    outcomes = import_files(archive, bomb, save(tmp_path / "nested.wacz", nested))

    causes = [problem.text for outcome in outcomes for _, problem in outcome.problems]
    assert "store.max_expansion" in causes[0]
    assert "levels deep" in causes[1]
    assert archive.storage.crawls() == []


def test_files_in_place_are_read_verified_and_rebuilt_but_never_copied(
    archive, store_url, tmp_path
):
    old = open_store(store_url, base=tmp_path)
    old.create()
    old.put("2010/a.warc.gz", GZIPPED)
    old.put("2010/b.wacz", wacz(unpacked := page(C, b"three")))
    everything = BOTH | {(C, THEN): b"three"}

    import_files(archive, store_url, in_place=True)
    assert list(stored(archive).values()) == [unpacked]
    assert bodies(archive) == everything
    rebuild_catalog(archive)
    assert (bodies(archive), len(list(archive.captures()))) == (everything, 3)

    old.put("2010/a.warc.gz", flip(GZIPPED, 50))
    (finding,) = verify(archive, repair=True).findings
    assert (finding.trouble, finding.repaired) == ("damaged", False)
    assert "2010/a.warc.gz" in finding.detail
    assert [entry.key for entry in old.list("")] == ["2010/a.warc.gz", "2010/b.wacz"]


def test_a_file_in_place_that_has_moved_is_found_by_importing_it_again(archive, tmp_path):
    import_files(archive, save(tmp_path / "old/a.warc", PLAIN), in_place=True)
    (tmp_path / "old").rename(tmp_path / "new?")

    (outcome,) = import_files(archive, tmp_path / "new?", in_place=True)

    assert (outcome.result, bodies(archive)) == (ImportStatus.RESTORED, BOTH)
    assert verify(archive).findings == []


def test_a_copy_of_a_file_in_place_is_not_mistaken_for_a_stored_one(archive, tmp_path):
    import_files(archive, save(tmp_path / "old.warc", PLAIN), in_place=True)
    (outcome,) = import_files(archive, tmp_path / "old.warc")
    assert "that file must stay" in outcome.problems[0][1].text


@pytest.mark.parametrize("in_place", [False, True])
def test_a_file_that_is_still_being_written_is_refused(archive, tmp_path, monkeypatch, in_place):
    path, scan = save(tmp_path / "a.warc.open", PLAIN), unpacking.scan
    monkeypatch.setattr(unpacking, "scan", lambda *_, **__: scan(save(path, PLAIN, page(C, b""))))

    (outcome,) = import_files(archive, path, in_place=in_place)

    assert "changed while it was being read" in outcome.problems[0][1].text
    with archive.storage.catalog.read() as connection:
        assert files.find(connection, state=None) == []


def test_an_s3_prefix_means_its_folder_and_not_its_neighbours(archive, seaweedfs, tmp_path):
    url = seaweedfs.new_url()
    old = open_store(url, base=tmp_path)
    old.put("crawl-1/a.warc", PLAIN)
    old.put("crawl-10/c.warc", page(C, b"three"))

    import_files(archive, url.replace("?", "/crawl-1?"))
    assert bodies(archive) == BOTH
    import_files(archive, url.replace("?", "/crawl-10/c.warc?"))
    assert len(bodies(archive)) == 3
    assert import_files(archive, url.replace("?", "/nothing?"))[0].result is ImportStatus.FAILED


@pytest.fixture
def collection(tmp_path):
    for year, number in (("2008", 1), ("2008", 2), ("2009", 3)):
        info = record("warcinfo", None, f"software: x\r\nisPartOf: AWP%20{year}\r\n".encode())
        data = b"".join(members([info, page(f"{A}{number}", b"")]))
        save(tmp_path / f"old/crawl {year}/warcs/IAH-{year}0{number}-0000{number}.warc.gz", data)
    save(tmp_path / "old/crawl 2009/crawl.log", b"2009-01-01 200 http://a.pt/")
    return tmp_path / "old"


@pytest.mark.parametrize(
    ("rule", "name"), [("folder", "crawl {}"), ("warcinfo", "AWP {}"), (r"IAH-(\d{4})", "{}")]
)
def test_files_are_sorted_into_their_crawls(archive, collection, rule, name):
    import_files(archive, collection, crawl_from=rule, series="old")
    crawls = [name.format(year) for year in (2008, 2008, 2009)]
    assert [capture.crawl for capture in archive.captures()] == crawls
    assert [crawl.series for crawl in archive.storage.crawls()] == ["old", "old"]


def test_a_dry_run_shows_the_sorting_and_changes_nothing(archive, collection):
    options = ("--crawl-from", "IAH-(2008)", "--crawl", "rest", "--dry-run", "--json")
    done = run(archive, "import", collection, *options)

    assert [row["crawl"] for row in done.rows] == ["2008", "2008", "rest"]
    assert list(archive.storage.stores.primary.list("")) == []
    assert archive.storage.crawls() == []


def test_a_wrong_option_is_refused_before_anything_is_stored(archive, collection):
    import_files(archive, collection / "crawl 2008", crawl="old", series="news")
    for options in ({"crawl_from": "(open"}, {"crawl": "old", "series": "other"}, {"crawl": "\n"}):
        with pytest.raises(UsageError):
            import_files(archive, collection, **options)
    assert len(bodies(archive)) == 2


@pytest.mark.slow
def test_a_later_crawl_stores_imported_content_as_a_revisit(archive, web, tmp_path):
    body = b"<p>Uma pagina antiga"
    old = record("response", "http://old.pt/", http(body, Content_Length=len(body)))
    import_files(archive, save(tmp_path / "a.warc", old))
    web.page("http://a.pt/", body)

    run(archive, "crawl", "http://a.pt/", "--no-index")

    (capture,) = archive.captures("http://a.pt/")
    assert (capture.original_url, archive.get("http://a.pt/")) == ("http://old.pt/", body)


@pytest.mark.parametrize("step", ["upload", "register"])
def test_an_import_that_fails_between_steps_is_finished_by_the_next(
    archive, tmp_path, monkeypatch, step
):
    path = save(tmp_path / "a.wacz", wacz())
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(file_import, step, lambda *_, **_options: 1 / 0)
        import_files(archive, path)
    assert bodies(archive) == {}

    import_files(archive, path)

    assert (bodies(archive), len(archive.storage.crawls())) == (BOTH, 1)
    assert verify(archive).findings == []


@pytest.mark.slow
def test_an_import_that_is_killed_finishes_when_run_again(archive, tmp_path):
    expected = {(f"{A}{number}", THEN): b"%d" % number for number in range(120)}
    for number, ((url, _), body) in enumerate(expected.items()):
        save(tmp_path / f"in/{number}.warc.gz", *members([page(url, body)]))
    command = ("import", tmp_path / "in", "--no-index")
    with subprocess.Popen(archive.command(*map(str, command))) as process:
        wait_until(lambda: any((archive.root / "store").rglob("*.manifest.*")), "a first file")
        process.kill()
    assert len(bodies(archive)) < len(expected)

    run(archive, *command)

    assert (bodies(archive), len(list(archive.captures()))) == (expected, len(expected))
    assert [crawl.state for crawl in archive.storage.crawls()] == ["complete"]
    assert verify(archive).findings == []
