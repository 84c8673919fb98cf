"""The quick reader must never change what a scan finds or reports."""

import gzip
import random
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archiver.http.head import parse_head
from archiver.warc.reader import NotSeekable, RecordReader
from archiver.warc.scan import scan
from archiver.warc.well_formed import MAX_RECORD, WellFormedRecords
from tests.support.records import flip, http, members, page, record, save, sha1

URL = "http://a.test/page"
CHUNKED = http(b"2\r\nhi\r\n0\r\n\r\n", Transfer_Encoding="chunked")
ORDINARY = [
    page(URL, b"one"),
    page(URL, b""),
    page(URL, random.Random(1).randbytes(100_000)),
    page(f"<{URL}>", b"two", Truncated="length", Concurrent_To="<urn:uuid:post>"),
    record("response", URL, CHUNKED, Payload_Digest=sha1(b"2\r\nhi\r\n0\r\n\r\n")),
    record("response", URL, http(gzip.compress(b"three"), Content_Encoding="gzip")),
    record("response", URL, http(status="302 Found", Location="/other")),
    record("revisit", URL, http(), Payload_Digest=sha1(b"one"), Refers_To_Target_URI=URL),
    record("request", URL, b"GET /page HTTP/1.1\r\n\r\n"),
    record("metadata", URL, b"via: x\r\n", Protocol="h2\r\nWARC-Protocol: tls/1.3"),
]
UNUSUAL = [
    page(URL, b"one", Payload_Digest=sha1(b"other"), Block_Digest=None),
    page(URL, b"one", off_by=1),
    page(URL, b"one", date="never"),
    page(URL, b"one", Segment_Number="1"),
    page("dns:a.test", b"one"),
    page(URL, b"one") * 2,
    record("response", URL, b"no head"),
    record("response", URL, b"HTTP/1.1 103 Early Hints\r\n\r\n" + http(b"x")),
    record("response", URL, http(status="403 No", cf_mitigated="challenge")),
    record("request", URL, b"POST /page HTTP/1.1\r\n\r\na=1", Record_ID="<urn:uuid:post>"),
    record("resource", f"urn:text:{URL}", b"text"),
    record("other", URL),
]
INSERTED = [b"", b" ", b"\t", b"\r", b"\n", b"\r\n", b":", b"0", b"\xe9", b"\0", b"WARC/1.0"]


@st.composite
def edited(draw, samples):
    data = draw(st.sampled_from(samples))
    # Edits matter most beside a line's end or a colon.
    marks = [at for at, byte in enumerate(data[:600]) if byte in b"\r\n:"]
    at = draw(st.sampled_from(marks)) + draw(st.integers(0, 2))
    return data[:at] + draw(st.sampled_from(INSERTED)) + data[at + draw(st.integers(0, 2)) :]


def scanned(path):
    try:
        found = scan(path, may_be_packed=True)
    except NotSeekable:
        return None
    return list(found.found), found.problems


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(ORDINARY + UNUSUAL) | edited(ORDINARY), min_size=1, max_size=4),
    st.none() | st.integers(0, 2000),
)
@pytest.mark.slow
def test_a_scan_finds_the_same_with_and_without_the_quick_reader(records, flipped):
    data = b"".join(members([ORDINARY[0], *records]))
    with tempfile.TemporaryDirectory() as folder:
        path = save(Path(folder, "file"), flip(data, flipped % len(data)) if flipped else data)
        quick = scanned(path)
        with patch.object(WellFormedRecords, "starting_at", return_value=()):
            assert quick == scanned(path)


def test_only_the_first_and_the_large_records_need_the_tolerant_reader(tmp_path):
    records = members([*ORDINARY, page(URL, random.Random(1).randbytes(MAX_RECORD)), *ORDINARY])
    path = save(tmp_path / "file", *records)
    with patch.object(
        RecordReader, "_member", autospec=True, side_effect=RecordReader._member
    ) as read:
        assert len(scan(path).found) == 17
    large = sum(map(len, records[: len(ORDINARY)]))
    assert [call.args[1].offset for call in read.call_args_list] == [0, large]


@given(edited([http(Server="a b", Set_Cookie="a=b: c"), http(status="404 Not Found")]))
def test_a_regular_head_is_read_as_the_lenient_parser_reads_it(data):
    quick = parse_head(data)
    with patch("archiver.http.head._REGULAR_HEAD") as regular:
        regular.match.return_value = None
        assert quick == parse_head(data)
