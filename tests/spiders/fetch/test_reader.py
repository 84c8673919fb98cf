import io
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archiver.http.body import measure
from archiver.http.head import MAX_HEAD, parse_head
from archiver.model.crawl_log import FetchFailure
from spiders.fetch.reader import ResponseReader
from spiders.fetch.result import FetchError, Truncation

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


def read(pieces, limit=10**6, **options):
    reader = ResponseReader(io.BytesIO(), lambda mime: limit, **options)
    for piece in pieces:
        if not reader.done:
            reader.feed(piece)
    reader.waited_for_close = not reader.done
    if not reader.done:
        reader.end()
    return reader


def recorded(reader):
    return reader.preamble + reader.head.raw + reader.payload.getvalue()


def bytewise(data):
    return [bytes([byte]) for byte in data]


@pytest.mark.parametrize(
    "sent",
    [
        OK + b"Content-Length: 5\r\n\r\nhello",
        OK + b"Content-Length: 0\r\n\r\n",
        b"HTTP/1.1 304 Not Modified\r\nContent-Length: 500\r\n\r\n",
        b"HTTP/1.1 204 No Content\r\n\r\n",
        b"HTTP/1.0 200 OK\nConnection: Keep-Alive\nContent-Length: 2\n\nhi",
        CHUNKED + b"2\r\nhi\r\n0\r\nExpires: 0\r\n\r\n",
        OK + b"Transfer-Encoding: chunked\r\nContent-Length: 3\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
        OK + b"Transfer-Encoding: chunked\r\nContent-Length: 6\r\n\r\n<html>",
    ],
)
def test_a_response_that_marks_its_end_leaves_the_connection_usable(sent):
    for reader in read([sent]), read(bytewise(sent)):
        assert recorded(reader) == sent
        assert reader.keeps_alive and not reader.waited_for_close and not reader.truncated


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (OK + b"\r\nuntil the end", None),
        (CHUNKED + b"<html>plain after all", None),
        (CHUNKED + b"2\r\nhi\r\n0\r\n", None),
        (OK + b"Content-Length: 1000\r\n\r\n" + b"x" * 400, Truncation.DISCONNECT),
        (CHUNKED + b"2\r\nhi\r\n", Truncation.DISCONNECT),
        (OK + b"Server: x\r\nCont", Truncation.DISCONNECT),
    ],
)
def test_a_close_truncates_only_a_body_that_declared_more(sent, cause):
    reader = read([sent])
    assert (recorded(reader), reader.truncated, reader.keeps_alive) == (sent, cause, False)


def test_interim_responses_and_stray_bytes_stay_out_of_the_head():
    before = b"\r\nHTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    reader = read(bytewise(before + OK + b"\r\nhi"))
    assert (reader.preamble, reader.head.raw) == (before, OK + b"\r\n")


def test_bytes_past_the_declared_end_prevent_reuse():
    reader = read([OK + b"Content-Length: 2\r\n\r\nhi there"])
    assert (reader.payload.getvalue(), reader.keeps_alive) == (b"hi", False)


def test_a_body_is_cut_only_when_it_passes_the_limit():
    assert read([OK + b"\r\n", b"x" * 10], limit=10).truncated is None
    over = read([OK + b"\r\n", b"x" * 10, b"x"], limit=10)
    assert (over.truncated, over.length, over.notes) == (Truncation.LENGTH, 10, ["size-limit"])


def test_http09_is_accepted_only_where_allowed():
    assert read([b"<html>old</html>"], allows_http09=True).length == 16
    with pytest.raises(FetchError, match="SSH"):
        read([b"SSH-2.0-OpenSSH\r\n"])


@pytest.mark.parametrize("line", [b"X: y\r\n", b"\r\nHTTP/1.1 100 Continue\r\n"])
def test_an_endless_head_is_refused(line):
    with pytest.raises(FetchError) as caught:
        read([b"HTTP/1.1 100 Continue\r\n", *[line * 1000] * (MAX_HEAD // 1000)])
    assert caught.value.failure is FetchFailure.NOT_HTTP


FRAGMENTS = [
    *(OK, CHUNKED, b"HTTP/1.1 100 Continue\r\n\r\n", b"HTTP/1.0 304 x\n", b"\r\n", b"\n", b"\r"),
    *(b"Content-Length: 7\r\n", b"Content-Encoding: gzip\r\n", b"Content-Encoding: br\r\n"),
    *(
        b"Content-Encoding: zstd, deflate\r\n",
        b"3\r\nabc\r\n",
        b"0\r\n",
        b"ff;x\n",
        b"\x1f\x8b\x08",
    ),
]
STREAMS = st.tuples(
    st.sampled_from([b"", OK, OK, CHUNKED]),
    st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=12), max_size=14).map(b"".join),
).map(b"".join)


def outcome(pieces, limit, bare):
    try:
        reader = read(pieces, limit, allows_http09=bare)
    except FetchError as error:
        return error.failure
    return reader.preamble, reader.head.raw, reader.payload.getvalue(), reader.truncated, reader


@settings(max_examples=600)
@given(STREAMS, st.lists(st.integers(0, 200)), st.sampled_from([9, 10**6]), st.booleans())
def test_any_bytes_in_any_pieces_are_recorded_as_sent(sent, cuts, limit, bare):
    edges = [0, *sorted(cuts), len(sent) + 200]
    pieces = [sent[a:b] for a, b in itertools.pairwise(edges) if sent[a:b]]
    found, at_once = outcome(pieces, limit, bare), outcome([sent], limit, bare)
    if isinstance(found, FetchFailure):
        assert found == at_once
        return
    _, raw, payload, truncated, reader = found
    assert found[:4] == at_once[:4]
    assert sent.startswith(recorded(reader)) and len(payload) <= limit
    if reader.waited_for_close:
        assert recorded(reader) == sent
    # A later scan of the stored record must find what the crawler found.
    assert reader.digests() == measure(parse_head(raw), [payload], truncated=bool(truncated))
