from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from archiver.errors import Damaged
from archiver.storage.json_folder import JsonFolder


@dataclass(frozen=True)
class Counter:
    count: int = 0


COUNTERS = JsonFolder("counters/", Counter)


def test_updates_at_the_same_time_are_all_kept(make_archive, catalog_url):
    storage = make_archive({"catalog.url": catalog_url}).storage
    assert COUNTERS.every(storage) == []

    def add(_):
        COUNTERS.update(storage, "a", lambda old: Counter((old or Counter()).count + 1))

    add(0)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, range(19)))
    assert COUNTERS.every(storage) == [Counter(20)]


def test_a_name_cannot_leave_the_folder_and_a_damaged_file_is_named(archive):
    storage = archive.storage
    COUNTERS.update(storage, "a", lambda _: Counter(1))
    assert COUNTERS.get(storage, "../format") is None
    storage.stores.put("counters/a.json", b"{")
    with pytest.raises(Damaged, match=r"counters/a\.json"):
        COUNTERS.get(storage, "a")
