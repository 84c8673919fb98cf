import gzip
import hashlib
import random

import pytest

from archiver.warc import digests
from archiver.warc.header import timestamp
from archiver.warc.reader import NotSeekable
from archiver.warc.scan import scan
from tests.support.records import ARC_START, arc_record, http, members, page, record, save, sha1

A, B, C = (f"http://a.test/{name}" for name in "abc")
LARGE = random.Random(1).randbytes(3 << 20)


@pytest.fixture
def read(tmp_path):
    return lambda *pieces: scan(save(tmp_path / "file", *pieces), may_be_packed=True)


def contents(found):
    return {item.capture.url: item.capture.sha256 for item in found.found}


def expected(**bodies):
    return {f"http://a.test/{n}": hashlib.sha256(body).hexdigest() for n, body in bodies.items()}


def bare(url, body, **details):
    """A response with no digest that could show where its block ends."""
    return record("response", url, http(body), **details)


@pytest.mark.parametrize("pack", [list, members])
@pytest.mark.parametrize("off_by", [-30, -2, -1, 1, 2, 3, 4, 5, 60, 10**9])
def test_a_wrong_length_is_reported_and_loses_no_byte(read, pack, off_by):
    records = pack([page(A, b"one"), page(B, b"two " * 20, off_by=off_by), page(C, b"three")])
    found = read(*records)

    assert contents(found) == expected(a=b"one", b=b"two " * 20, c=b"three")
    (problem,) = found.problems
    assert problem.offset == len(records[0])
    assert "wrong length" in problem.text
    assert problem.is_damage == (pack is list)


@pytest.mark.parametrize("pack", [list, members])
@pytest.mark.parametrize("body", [b"two", LARGE], ids=["small", "large"])
@pytest.mark.parametrize("off_by", [-1, 1])
def test_a_length_that_is_off_by_one_is_corrected_without_a_digest(read, pack, body, off_by):
    found = read(*pack([bare(A, body, off_by=off_by), bare(B, b"")]))
    assert contents(found) == expected(a=body, b=b"")


@pytest.mark.parametrize("pack", [list, members])
@pytest.mark.parametrize("trailer", [b"", b"\r\n", b"\n\n", b"\r\n" * 3])
def test_an_odd_trailer_takes_nothing_from_a_body_that_ends_in_line_ends(read, pack, trailer):
    body = b"lines\r\n\r\n"
    found = read(*pack([make(url, body)[:-4] + trailer for make, url in ((page, A), (bare, B))]))
    assert contents(found) == expected(a=body, b=body)
    assert found.problems == []


@pytest.mark.parametrize("pack", [list, members])
def test_a_warc_that_was_downloaded_is_one_capture(read, pack):
    inner = page(B, b"inner") + page(C, b"inner too")
    assert contents(read(*pack([page(A, inner)]))) == expected(a=inner)


@pytest.mark.parametrize("pack", [list, members])
def test_a_response_with_no_head_is_reported_between_good_ones(read, pack):
    records = pack([page(A, b"1"), record("response", B, b"SSH-2.0\r\n"), page(C, b"3")])
    found = read(*records)

    assert contents(found) == expected(a=b"1", c=b"3")
    assert [(p.offset, "no HTTP head" in p.text) for p in found.problems] == [
        (len(records[0]), True)
    ]


@pytest.mark.parametrize("pack", [list, members])
def test_arc_urls_with_spaces_and_pages_with_no_head_are_read(read, pack):
    spaced = arc_record("http://a.test/x?t=two words", http(b"spaced"))
    found = read(*pack([ARC_START, spaced, arc_record(B, b"<p>HTTP/0.9")]))

    assert contents(found) == expected(**{"x?t=two%20words": b"spaced", "b": b"<p>HTTP/0.9"})
    assert [(i.capture.status, i.capture.mime) for i in found.found] == [
        (200, "text/html"),
        (None, "text/html"),
    ]
    assert found.problems == []


def test_the_second_version_of_arc_is_read(read):
    block = http(b"v2")
    line = f"{A} 192.0.2.1 19970102030405 text/html 200 - - 20000000 a.arc {len(block)}\n"
    (item,) = read(ARC_START, line.encode(), block, b"\n").found
    assert (item.capture.url, item.capture.timestamp, item.capture.size) == (A, "19970102030405", 2)


@pytest.mark.parametrize("off_by", [-3, 2, 3, 20])
def test_a_wrong_length_in_an_arc_does_not_hide_the_next_record(read, off_by):
    found = read(ARC_START, arc_record(A, http(b"first"), off_by=off_by), arc_record(B, http(b"2")))
    assert contents(found) == expected(a=b"first", b=b"2")
    assert len(found.problems) == 1


def test_a_record_that_may_have_lost_bytes_is_never_listed_as_complete(read):
    whole = bare(A, b"first part\r\n\r\nsecond part")
    cut = whole[: whole.index(b"second")]

    assert read(cut).found == []
    assert [item.capture.truncated for item in read(cut, bare(B, b"")).found] == [
        "unspecified",
        None,
    ]


def test_a_body_that_contradicts_its_digest_is_reported_and_is_no_original(read):
    found = read(page(A, b"before").replace(b"before", b"after!"))
    assert "does not match its digest" in found.problems[0].text
    assert found.found[0].capture.framing is None


def test_empty_members_and_padding_are_not_damage(read):
    first, second = members([page(A, b"1"), page(B, b"2")])
    found = read(gzip.compress(b""), first, gzip.compress(b"\r\n"), second, bytes(100_000))
    assert (contents(found), found.problems) == (expected(a=b"1", b=b"2"), [])


@pytest.mark.parametrize("off_by", [0, -9, 9, 10**6])
def test_a_file_gzipped_as_a_whole_is_never_taken_for_one_record(read, off_by):
    with pytest.raises(NotSeekable):
        read(gzip.compress(bare(A, b"1" * 20, off_by=off_by) + bare(B, b"2")))


def test_interim_responses_are_skipped(read):
    (item,) = read(record("response", A, b"HTTP/1.1 103 Early Hints\r\n\r\n" + http(b"x"))).found
    assert (item.capture.status, item.capture.size) == (200, 1)


@pytest.mark.parametrize("linked", [True, False])
@pytest.mark.parametrize("request_first", [True, False])
def test_a_capture_takes_its_method_from_its_request(read, linked, request_first):
    records = []
    for second, method in enumerate(["GET", "POST", "GET"]):
        date, name = f"2020-01-01T00:00:0{second}Z", f"<urn:uuid:{second}>"
        line = f"{method} /a HTTP/1.1\r\n\r\n".encode()
        pair = [page(A, b"x", date, Record_ID=name)]
        pair.append(record("request", A, line, date, Concurrent_To=name if linked else None))
        records += reversed(pair) if request_first else pair
    assert [item.capture.method for item in read(*records).found] == ["GET", "POST", "GET"]


def test_records_that_are_not_of_the_web_are_no_captures_and_no_damage(read):
    found = read(
        record("response", "dns:a.test", b"20200101"), record("metadata", A), page(f"<{B}>", b"")
    )
    assert (list(contents(found)), found.problems) == ([B], [])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2019-08-15T14:06:11.123456789Z", "20190815140611"),
        ("2019-08-15T14:06Z", "20190815140600"),
        ("2019-08", "20190801000000"),
        ("2019-08-15T00:30:00+01:00", "20190814233000"),
        ("2016-12-31T23:59:60Z", "20161231235959"),
        ("2000082305410049", "20000823054100"),
        ("2016020900", "20160209000000"),
        ("2019-02-30T00:00:00Z", None),
        ("yesterday", None),
    ],
)
def test_dates_are_read_at_any_precision(written, meant):
    assert timestamp(written) == meant


def test_digests_are_the_same_however_they_are_spelled():
    hex1, hex256 = hashlib.sha1(b"x").hexdigest(), hashlib.sha256(b"x").hexdigest()
    for spelling in (f"SHA-1:{hex1}", sha1(b"x").lower(), "sha1:EfatjsUqKYSrqv18O1FlA3hcIHI="):
        assert digests.canonical(spelling) == sha1(b"x")
    assert digests.canonical(f"sha-256:{hex256.upper()}") == f"sha256:{hex256}"
    assert [digests.canonical(bad) for bad in ("sha1:short", "crc:12", "sha1:é", "")] == [None] * 4
