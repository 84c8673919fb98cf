"""A range of a large body is read and checked without the rest of its record."""

import gzip
import random

import pytest
from warcio.archiveiterator import ArchiveIterator

from archiver.errors import Damaged
from archiver.store import FolderStore
from archiver.warc.writer import RESPONSE, WarcWriter, warc_date
from tests.support.records import flip, http
from tests.support.serving import Served
from tests.support.warcs import Page, import_files, write_warc

URL = "http://a.pt/film.mp4"
_random = random.Random(1)
FILM = b"".join(_random.randbytes(90_000) + bytes(range(250)) * 40 for _ in range(130))
SIZE = len(FILM)


def write(path, kind):
    if kind != "ours":
        return write_warc(path, [Page(URL, FILM, mime="video/mp4")], gzip=kind == "gzip")
    block = http(FILM, Content_Type="video/mp4")
    fields = {"WARC-Type": "response", "WARC-Target-URI": URL, "Content-Type": RESPONSE}
    with path.open("wb") as file:
        fields["WARC-Date"] = warc_date("20200101000000")
        WarcWriter(file, level=1).stream(fields, [block], len(block), None)
    return path


def imported(archive, tmp_path, kind):
    import_files(archive, write(tmp_path / "film.warc", kind))
    (capture,) = archive.captures()
    return capture


def read(archive, capture, start, stop):
    return b"".join(archive.unrestricted.open_seekable(capture).read(start, stop))


def test_other_readers_skip_the_index(tmp_path):
    path = write(tmp_path / "film.warc.gz", "ours")
    assert gzip.decompress(path.read_bytes()).endswith(FILM + b"\r\n\r\n")
    with path.open("rb") as file:
        assert [record.content_stream().read() for record in ArchiveIterator(file)] == [FILM]


@pytest.mark.parametrize("kind", ["ours", "gzip", "plain"])
def test_a_range_reads_only_its_own_blocks(archive, tmp_path, monkeypatch, kind):
    capture, lengths, real_open = imported(archive, tmp_path, kind), [], FolderStore.open
    if kind != "ours":
        assert read(archive, capture, 0, 1) == FILM[:1]

    def counted(store, key, offset, length):
        lengths.append(length)
        return real_open(store, key, offset, length)

    monkeypatch.setattr(FolderStore, "open", counted)
    assert read(archive, capture, SIZE - 1000, SIZE) == FILM[-1000:]
    assert sum(lengths) < 2.5 * 2**20
    for start, stop in ((0, SIZE), (2**21 - 900, 2**21 + 900), (5_000_000, 9_000_001)):
        assert read(archive, capture, start, stop) == FILM[start:stop]


@pytest.mark.parametrize(("kind", "replicas"), [("ours", []), ("ours", ["copy"]), ("gzip", [])])
def test_a_damaged_block_is_never_given_out(make_archive, tmp_path, kind, replicas):
    archive = make_archive({"store.replicas": replicas})
    capture, store = imported(archive, tmp_path, kind), archive.storage.stores.primary
    store.put(capture.file, flip(store.get(capture.file), capture.length - 5000))
    if replicas:
        assert read(archive, capture, SIZE - 9000, SIZE) == FILM[-9000:]
    else:
        with pytest.raises(Damaged):
            next(archive.unrestricted.open_seekable(capture).read(SIZE - 9000, SIZE))


def test_replay_serves_ranges_however_the_body_was_sent(archive, tmp_path):
    film = Page(URL, FILM, mime="video/mp4")
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (SIZE, FILM)
    whole = {"Content-Range": f"bytes 0-{SIZE - 1}/{SIZE}"}
    pages = [
        film,
        Page(URL + "?revisit", revisit_of=film, mime="video/mp4"),
        Page(URL + "?chunked", chunks, mime="video/mp4", headers={"Transfer-Encoding": "chunked"}),
        Page(URL + "?206", FILM, status=206, mime="video/mp4", headers=whole),
    ]
    import_files(archive, write_warc(tmp_path / "films.warc", pages, gzip=False))
    with Served(archive) as served:
        for page in pages:
            answer = served.get(f"/web/2020oe_/{page.url}", {"Range": "bytes=-500"})
            assert (answer.status, answer.body) == (206, FILM[-500:])
            assert answer.headers.get_all("Content-Range") == [
                f"bytes {SIZE - 500}-{SIZE - 1}/{SIZE}"
            ]
        archive.rulebook.block(URL, reason="copyright")
        assert served.get(f"/web/2020oe_/{URL}", {"Range": "bytes=-500"}).status == 451
