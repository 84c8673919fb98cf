"""A record's stored bytes are verified as they are read."""

import gzip
import random

import pytest

from archiver.errors import Damaged
from archiver.storage import responses
from tests.support.records import flip, page, save
from tests.support.warcs import import_files

URL = "http://a.pt/film"
PLAIN = page(URL, random.Random(1).randbytes(3 << 20))


@pytest.fixture(params=[1 << 20, 32 << 20], ids=["streamed", "in memory"], autouse=True)
def _limit(request, monkeypatch):
    monkeypatch.setattr(responses, "CHECKED_AHEAD", request.param)


@pytest.fixture(params=[gzip.compress(PLAIN, 0), PLAIN], ids=["gzip", "plain"])
def stored(request):
    return request.param


def test_damage_is_raised_before_the_last_byte(archive, tmp_path, stored):
    import_files(archive, save(tmp_path / "film.warc", stored))
    (capture,) = archive.captures(URL)
    assert b"".join(archive.unrestricted.record(capture)) == stored

    for damaged in (flip(stored, len(stored) // 2), flip(stored, len(stored) - 6), stored[:-2]):
        archive.storage.stores.primary.put(capture.file, damaged)
        received = bytearray()
        with pytest.raises(Damaged, match="verify --repair"):
            for piece in archive.unrestricted.record(capture):
                received += piece
        assert len(received) < len(damaged)


def test_a_replica_serves_a_record_that_is_damaged_in_the_primary(make_archive, tmp_path, stored):
    archive = make_archive({"store.replicas": ["replica"]})
    import_files(archive, save(tmp_path / "film.warc", stored))
    (capture,) = archive.captures(URL)
    archive.storage.stores.primary.put(capture.file, flip(stored, len(stored) // 2))
    assert b"".join(archive.unrestricted.record(capture)) == stored
