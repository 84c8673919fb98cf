import base64
import gzip
import hashlib
import io
import subprocess
import sys
import uuid

import pytest
from warcio import ArchiveIterator

from archiver.warc import writer
from archiver.warc.writer import WarcWriter

BLOCK = b"HTTP/1.1 200 Fine\r\nSet-Cookie: \xb3\xd2=1\r\n\r\nbody"


def response_fields(url="http://a.pt/"):
    return {
        "WARC-Type": "response",
        "WARC-Record-ID": writer.record_id(),
        "WARC-Date": writer.warc_date("20190305123000"),
        "WARC-Target-URI": url,
        "WARC-Truncated": None,
        "Content-Type": writer.RESPONSE,
    }


def test_warcio_reads_each_record_at_its_offset_and_accepts_its_digest():
    file = io.BytesIO()
    warc = WarcWriter(file)
    warc.warcinfo("a.warc.gz", "20190305123000", {"software": "archiver"})
    pieces = [BLOCK[:9], BLOCK[9:]]
    places = [
        warc.write(response_fields(), BLOCK),
        warc.stream(response_fields(), pieces, len(BLOCK), writer.block_digest(pieces)),
    ]
    for offset, length in places:
        member = file.getvalue()[offset : offset + length]
        assert gzip.decompress(member).endswith(b"\r\n\r\n" + BLOCK + b"\r\n\r\n")
        record = next(ArchiveIterator(io.BytesIO(member), check_digests="raise"))
        assert record.content_stream().read() == b"body"
        assert record.digest_checker.passed
        assert record.rec_headers["WARC-Date"] == "2019-03-05T12:30:00Z"
        assert "WARC-Truncated" not in record.rec_headers


def test_digests_and_ids_have_their_standard_forms():
    expected = base64.b32encode(hashlib.sha1(BLOCK).digest()).decode()
    assert writer.block_digest([BLOCK]) == f"sha1:{expected}"
    assert uuid.UUID(writer.record_id().strip("<>")).version == 4


@pytest.mark.parametrize("line_break", ["\r\n", "\n", "\r"])
def test_a_value_cannot_begin_a_field_of_its_own(line_break):
    lines = writer.field_lines({"a": f"1{line_break}b: 2", "c": "3"})
    assert [line[:1] for line in lines.splitlines()] == [b"a", b"c"]


def test_a_block_of_the_wrong_length_is_an_error():
    with pytest.raises(ValueError, match="declared as 5 bytes has 4"):
        WarcWriter(io.BytesIO()).stream(response_fields(), [b"four"], 5, None)


@pytest.mark.parametrize("year", ["0001", "1899", "2024", "9999"])
def test_a_date_keeps_its_year(year):
    assert writer.warc_date(f"{year}0102030405") == f"{year}-01-02T03:04:05Z"


def test_a_revisit_keeps_its_block_and_a_field_keeps_its_bytes():
    file, head = io.BytesIO(), BLOCK.removesuffix(b"body")
    fields = response_fields("http://a.pt/ç\udcff") | {"WARC-Type": "revisit"}
    WarcWriter(file).write(fields, head)
    record = gzip.decompress(file.getvalue())
    assert record.startswith(b"WARC/1.1\r\nWARC-Type: revisit\r\n")
    assert b"\r\nWARC-Target-URI: http://a.pt/\xc3\xa7\xff\r\n" in record
    assert record.endswith(b"\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n" % (len(head), head))


def test_importing_the_writer_does_not_import_warcio():
    code = "import sys, archiver.warc.writer; sys.exit('warcio' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
