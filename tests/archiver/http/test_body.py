import base64
import gzip
import hashlib
import random
import subprocess
import sys
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archiver.http import codings
from archiver.http.body import BodyDecoder, decode, measure
from archiver.http.codings import zstd
from archiver.http.head import parse_head

TEXT = " ".join(random.Random(1).choices(["ação", "<p>", "rio", "12", "mar"], k=150_000)).encode()


def brotli(data):
    packer = codings.brotli.Compressor(quality=2)
    return packer.process(data) + packer.finish()


def chunked(data, size=5000):
    pieces = (data[at : at + size] for at in range(0, len(data), size))
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"


def head(coding="", transfer="", status=200):
    lines = f"Content-Encoding: {coding}\r\nTransfer-Encoding: {transfer}\r\n"
    return parse_head(f"HTTP/1.1 {status} OK\r\n{lines}\r\n".encode())


def cut(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def body(head, payload):
    return b"".join(decode(head, cut(payload, 7001)))


WRAPPINGS = {
    "plain": ("", "", bytes),
    "gzip": ("GZIP", "", gzip.compress),
    "x-gzip": ("x-gzip", "", gzip.compress),
    "gzip in chunks": ("gzip", "chunked", lambda data: chunked(gzip.compress(data))),
    "gzip with padding": ("gzip", "", lambda data: gzip.compress(data) + b"\r\n<!-- 2 ms -->"),
    "two members": ("gzip", "", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
    "deflate": ("deflate", "", zlib.compress),
    "raw deflate": ("deflate", "", lambda data: zlib.compress(data, wbits=-15)),
    "br": ("br", "", brotli),
    "zstd": ("zstd", "", zstd.compress),
    "two frames": ("zstd", "", lambda data: zstd.compress(data[:9]) + zstd.compress(data[9:])),
    "gzip then br": ("gzip, br", "", lambda data: brotli(gzip.compress(data))),
    "plain called gzip": ("gzip", "", bytes),
    "plain called br": ("br", "", bytes),
    "plain called deflate": ("deflate", "", bytes),
    "gzip called deflate": ("deflate", "", gzip.compress),
    "plain called chunked": ("", "chunked", bytes),
    "a charset for a coding": ("utf-8", "", bytes),
}


@pytest.mark.parametrize("text", [TEXT, b"<p>Bom dia</p>\n", b"404"], ids=["long", "short", "hex"])
@pytest.mark.parametrize("name", WRAPPINGS)
def test_every_encoding_gives_the_same_body(name, text):
    coding, transfer, wrap = WRAPPINGS[name]
    payload = wrap(text)
    assert body(head(coding, transfer), payload) == text
    found = measure(head(coding, transfer), cut(payload, 999))
    assert (found.sha256, found.size) == (hashlib.sha256(text).hexdigest(), len(text))
    assert base64.b32decode(found.digest) == hashlib.sha1(payload).digest()
    assert found.framing


@pytest.mark.parametrize(
    "order", ["brotli, archiver.http.codings", "archiver.http.codings, brotli"]
)
def test_br_is_read_beside_the_brotli_that_pywb_brings(order):
    script = f"""import {order}
stage = archiver.http.codings.Decompressor("br", 1)
assert [*stage.feed(brotli.compress(b"dia" * 99)), *stage.finish()] == [b"dia" * 99]"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_gzip_file_that_is_not_labelled_stays_as_it_is():
    assert body(head(), packed := gzip.compress(TEXT)) == packed


def test_chunk_extensions_trailers_and_bare_line_feeds_are_removed():
    payload = b"3;x=y\r\nBom\r\n004 \n dia\n0\r\nExpires: 0\r\n\r\n"
    assert body(head(transfer="chunked"), payload) == b"Bom dia"


def test_a_wrong_gzip_checksum_loses_no_text():
    payload = gzip.compress(TEXT)[:-8] + bytes(8)
    assert body(head("gzip"), payload) == TEXT
    assert measure(head("gzip"), [payload]).framing is None


@pytest.mark.parametrize("name", ["gzip", "br", "zstd", "gzip in chunks"])
def test_a_body_that_is_cut_off_gives_its_start_and_is_no_original(name):
    coding, transfer, wrap = WRAPPINGS[name]
    payload = wrap(TEXT)[:-2000]
    start = body(head(coding, transfer), payload)
    assert len(start) > len(TEXT) / 2 and TEXT.startswith(start)
    assert measure(head(coding, transfer), [payload]).framing is None


def test_framing_is_equal_only_where_one_payload_replays_under_the_other_head():
    def framing(payload, *labels):
        return measure(head(*labels), [payload]).framing

    assert framing(chunked(TEXT, 100), "", "chunked") == framing(chunked(TEXT), "", "chunked")
    different = [
        framing(TEXT),
        framing(TEXT, "gzip"),
        framing(TEXT, "", "chunked"),
        framing(chunked(TEXT), "", "chunked"),
        framing(gzip.compress(TEXT, 1), "gzip"),
        framing(gzip.compress(TEXT, 6), "gzip"),
    ]
    assert len(set(different)) == len(different)


def test_errors_empty_bodies_and_truncated_ones_are_no_originals():
    assert measure(head(status=404), [TEXT]).framing is None
    assert measure(head(), []).framing is None
    assert measure(head(), [TEXT], truncated=True).framing is None


@pytest.mark.parametrize(
    ("coding", "wrap"),
    [
        ("br", brotli),
        ("zstd", zstd.compress),
        ("gzip, gzip", lambda data: gzip.compress(gzip.compress(data))),
    ],
)
def test_a_decompression_bomb_is_cut_and_comes_in_small_pieces(monkeypatch, coding, wrap):
    monkeypatch.setattr(codings, "FREE_BYTES", 2**20)
    decoder = BodyDecoder(head(coding))
    sizes = [*map(len, decoder.feed(wrap(bytes(20 * 2**20)))), *map(len, decoder.finish())]
    assert decoder.is_bomb
    assert 0 < sum(sizes) < 4 * 2**20 and max(sizes) < 2**20


@given(
    name=st.sampled_from(sorted(WRAPPINGS)),
    place=st.integers(0, 40_000),
    damage=st.binary(max_size=20),
    size=st.integers(50, 20_000),
)
def test_the_digests_of_a_damaged_body_do_not_depend_on_its_pieces(name, place, damage, size):
    coding, transfer, wrap = WRAPPINGS[name]
    payload = wrap(TEXT[:10_000] + random.Random(place).randbytes(25_000))
    payload = payload[:place] + damage + payload[place:]
    labels = head(coding, transfer)
    assert measure(labels, cut(payload, size)) == measure(labels, [payload])
