"""The tables on S3, as Arrow datasets: DuckDB's own S3 reader is an extension that it downloads."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import S3FileSystem

from archiver.store import Store
from archiver.store.s3 import S3Store
from archiver.tables.parts import Part


def dataset(store: Store, parts: Sequence[Part], uid: pa.Field) -> ds.Dataset:
    """The parts of one table, with their crawl's uid as one more column."""
    assert isinstance(store, S3Store)
    return ds.FileSystemDataset.from_paths(
        [f"{store.bucket}/{store.prefix}{part.key}" for part in parts],
        schema=parts[0].table.schema.append(uid),
        format=ds.ParquetFileFormat(),
        filesystem=_file_system(store),
        partitions=[ds.field(uid.name) == part.crawl_uid for part in parts],
    )


def _file_system(store: S3Store) -> S3FileSystem:
    # Given boto3's findings, Arrow searches for no credentials or region of its own.
    credentials = store.session.get_credentials()
    keys = credentials.get_frozen_credentials() if credentials else None
    return S3FileSystem(
        access_key=keys and keys.access_key,
        secret_key=keys and keys.secret_key,
        session_token=keys and keys.token,
        anonymous=keys is None,
        region=store.session.region_name or "us-east-1",
        endpoint_override=store.client.meta.endpoint_url,
        connect_timeout=5,
        request_timeout=60,
    )
