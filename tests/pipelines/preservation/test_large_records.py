"""A changed byte in a record too large to check in memory is never served as a success."""

import gzip
import random

import pytest

from archiver.errors import Damaged
from archiver.storage import responses
from tests.support.cli import run
from tests.support.crawling import crawl
from tests.support.records import flip, page, save
from tests.support.warcs import Page, import_files, write_warc

URL = "http://a.pt/large_record"
BODY = random.Random(1).randbytes(5 << 20)


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(responses, "CHECKED_AHEAD", 1 << 20)


def import_damaged(archive, path):
    import_files(archive, path)
    (capture,) = archive.captures(URL)
    store = archive.storage.stores.primary
    store.put(capture.file, flip(store.get(capture.file), capture.length // 2))
    return capture


@pytest.fixture(params=[True, False], ids=["gzip", "plain"])
def large_record(request, tmp_path, low_limit):
    return write_warc(tmp_path / "large_record.warc", [Page(URL, BODY)], gzip=request.param)


def test_the_error_comes_before_the_last_byte(archive, large_record):
    capture, received = import_damaged(archive, large_record), bytearray()
    with archive.unrestricted.open(capture) as answer, pytest.raises(Damaged):
        for piece in answer.body():
            received += piece
    assert 0 < len(received) < len(BODY)


def test_a_reader_of_a_part_can_ask_whether_it_was_valid(archive, large_record):
    with archive.unrestricted.open(import_damaged(archive, large_record)) as answer:
        next(answer.body())
        with pytest.raises(Damaged):
            answer.check()


def test_a_replica_serves_it(make_archive, large_record):
    archive = make_archive({"store.replicas": ["replica"]})
    import_damaged(archive, large_record)
    assert archive.get(URL) == BODY


def test_a_recrawl_keeps_the_fresh_body(archive, web, large_record):
    import_damaged(archive, large_record)
    web.page(URL, BODY, type="video/mp4")
    crawl(archive, URL)
    assert archive.get(URL) == BODY


@pytest.mark.slow
def test_get_and_export_fail_without_a_replica_and_succeed_with_one(make_archive, tmp_path):
    archive, body = make_archive({"store.replicas": ["replica"]}), BODY * 7
    import_damaged(
        archive, save(tmp_path / "large_record.warc.gz", gzip.compress(page(URL, body), 0))
    )
    extract, alone = tmp_path / "extract.warc.gz", "--set=store.replicas=[]"

    failed = run(archive, alone, "get", URL, status=1)
    assert "is damaged" in failed.err and len(failed.raw) < len(body)
    assert "is damaged" in run(archive, alone, "export", "-o", extract, status=1).err

    assert run(archive, "get", URL).raw == body
    run(archive, "export", "-o", tmp_path / "whole.warc.gz")
    assert body in gzip.decompress((tmp_path / "whole.warc.gz").read_bytes())
