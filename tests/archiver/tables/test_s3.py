import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from archiver.store import FolderStore
from archiver.tables.s3 import StoreFileSystem


def test_duckdb_threads_that_share_a_file_each_read_their_own_range(tmp_path):
    numbers = range(400_000)
    rows = pa.table(dict.fromkeys("abcd", numbers))
    pq.write_table(rows, tmp_path / "part.parquet", row_group_size=2000)
    query = "SELECT sum(a), sum(c) FROM read_parquet('store://part.parquet')"
    interval = sys.getswitchinterval()
    # So that threads often change between a seek and its read.
    sys.setswitchinterval(1e-6)
    try:
        with duckdb.connect(config={"threads": 8, "enable_external_file_cache": False}) as db:
            db.register_filesystem(StoreFileSystem(FolderStore(tmp_path)))
            results = {db.execute(query).fetchone() for _ in range(10)}
    finally:
        sys.setswitchinterval(interval)
    assert results == {(sum(numbers), sum(numbers))}


def test_a_seek_in_another_thread_does_not_move_a_read(tmp_path):
    (tmp_path / "part").write_bytes(b"0123456789")
    file = StoreFileSystem(FolderStore(tmp_path)).open("store://part")
    with ThreadPoolExecutor(1) as other:
        file.seek(2)
        other.submit(file.seek, 6).result()
        assert (file.read(2), other.submit(file.read, 2).result()) == (b"23", b"67")
