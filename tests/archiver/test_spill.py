import tempfile
import tracemalloc

import pytest

from archiver.errors import Unavailable
from archiver.spill import SpilledDict, SpilledList


@pytest.mark.parametrize("count", [0, 3, 4, 10])
def test_a_spilled_list_reads_as_a_list_does(count):
    expected = list(range(count))
    spilled = SpilledList(expected, in_memory=3)
    assert list(zip(spilled, spilled, strict=True)) == [(n, n) for n in expected]
    assert (len(spilled), spilled[-2:], spilled == expected) == (count, expected[-2:], True)
    assert spilled != [*expected, 0]


def test_a_spilled_list_holds_one_batch_in_memory():
    tracemalloc.start()
    spilled = SpilledList((bytes(10_000) for _ in range(1000)), in_memory=10)
    assert sum(map(len, spilled)) == 10_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_a_spilled_dictionary_is_in_order_of_its_keys():
    expected = {f"{folder}/{n}": n for folder in ("é", "a", "\udcff") for n in range(1100)}
    spilled = SpilledDict(expected.items())
    del spilled["a/0"], expected["a/0"]
    assert list(spilled.items()) == sorted(expected.items())
    assert list(spilled.starting_with("é/")) == sorted(key for key in expected if key[0] == "é")
    assert "a/0" not in spilled and spilled and not SpilledDict()


def test_a_temporary_folder_that_cannot_be_written_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(Unavailable, match="TMPDIR"):
        SpilledList(range(5), in_memory=1)
