"""Writes a Parquet file of any columns to the store."""

import pyarrow as pa
import pyarrow.parquet as pq

from archiver.store import Store

#: Small enough that a reader who wants a range of a sorted column skips most of the file.
GROUP_ROWS = 30_720


def write_parquet(store: Store, key: str, rows: pa.Table, group_rows: int = GROUP_ROWS) -> None:
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, group_rows, compression="zstd", use_dictionary=False)
    store.put(key, sink.getvalue().to_pybytes())
