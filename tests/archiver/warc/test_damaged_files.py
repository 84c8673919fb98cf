"""Whatever is done to a file, reading it ends, and loses no record outside the damage."""

import hashlib
import itertools
import random
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.ingest.unpacking import Unpacker
from tests.support.records import ARC_START, arc_record, http, members, page

_random = random.Random(4)
BODIES = {
    f"http://a.test/{number}": body
    for number, body in enumerate(
        [
            b"",
            b"short",
            _random.randbytes(700),
            b"<p>words\r\n\r\n" * 300,
            b"x\n",
            _random.randbytes(9000),
        ]
    )
}
_WARC = [page(url, body) for url, body in BODIES.items()]
_ARC = [ARC_START, *(arc_record(url, http(body)) for url, body in BODIES.items())]
FILES = {"warc": _WARC, "warc.gz": members(_WARC), "arc": _ARC, "arc.gz": members(_ARC)}


def read(data):
    """Each capture's URL and content, and the problems."""
    problems = []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(data)
        unpacker = Unpacker(Path(folder), 10**8, lambda _, problem: problems.append(problem))
        captures = [i.capture for one in unpacker.usable(path, "file") for i in one.scan.found]
    return {(capture.url, capture.sha256) for capture in captures}, problems


def true_captures(kind, damaged=range(0)):
    """Of the records that lie wholly outside a range of bytes."""
    ends = list(itertools.accumulate(map(len, FILES[kind])))
    spans = list(zip([0, *ends], ends, strict=False))[-len(BODIES) :]
    return {
        (url, hashlib.sha256(body).hexdigest())
        for (url, body), (start, end) in zip(BODIES.items(), spans, strict=True)
        if end <= damaged.start or start >= damaged.stop
    }


@st.composite
def places(draw):
    """A kind of file and an offset in it, as often near a record's edge as not."""
    kind = draw(st.sampled_from(sorted(FILES)))
    ends = [0, *itertools.accumulate(map(len, FILES[kind]))]
    near = st.builds(int.__add__, st.sampled_from(ends), st.integers(-30, 330))
    return kind, draw(near | st.integers(0, ends[-1])) % ends[-1]


@settings(max_examples=300)
@given(places())
def test_a_cut_file_keeps_every_record_before_the_cut(place):
    kind, at = place
    found, _ = read(b"".join(FILES[kind])[:at])

    assert found >= true_captures(kind, range(at, 10**9))
    assert found <= true_captures(kind)


@settings(max_examples=600)
@given(places(), st.integers(0, 3000), st.binary(max_size=40) | st.integers(0, 3000).map(bytes))
def test_bytes_replaced_cost_only_the_records_that_they_were_in(place, length, junk):
    kind, at = place
    data = b"".join(FILES[kind])
    found, problems = read(data[:at] + junk + data[at + length :])

    assert found >= true_captures(kind, range(at, at + length))
    # A plain ARC has no checksum of any sort, and nothing covers a plain WARC's URL.
    if kind != "arc":
        assert {content for _, content in found} <= {c for _, c in true_captures(kind)} or problems
    if kind.endswith(".gz"):
        assert found <= true_captures(kind)


@settings(max_examples=200)
@given(places(), st.integers(0, 7))
def test_a_flipped_bit_in_a_gzipped_file_is_reported_or_harmless(place, bit):
    kind, at = place
    kind = kind.removesuffix(".gz") + ".gz"
    data = bytearray(b"".join(FILES[kind]))
    data[at % len(data)] ^= 1 << bit
    found, problems = read(bytes(data))

    assert found == true_captures(kind) or (problems and len(found) == len(BODIES) - 1)


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*_WARC[:2], *_ARC[:3], *members(_WARC[:2])]).flatmap(
            lambda piece: st.integers(0, len(piece)).map(lambda at: piece[:at]) | st.just(piece)
        )
        | st.sampled_from([b"PK\x03\x04", b"BZh9", b"\x28\xb5\x2f\xfd", b"\x5d\x2a\x4d\x18"]),
        max_size=8,
    )
)
def test_scraps_of_any_format_in_any_order_are_read_to_the_end(scraps):
    found, _ = read(b"".join(scraps))
    assert len(found) <= len(scraps)
