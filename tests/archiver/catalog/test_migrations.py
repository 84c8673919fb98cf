import importlib
import pkgutil
import warnings

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import archiver.catalog
from archiver import Archive
from archiver.catalog.database import HEAD
from archiver.catalog.schema import metadata
from archiver.errors import ArchiverError, Damaged, Unavailable
from tests.support.tools import free_port


def is_in_both(name, kind, _parents):
    """Only PostgreSQL has partitions, and the table that finds them by digest."""
    return kind != "table" or not name.endswith(("_p0", "capture_digests"))


def test_the_migrations_make_the_schema_that_the_code_uses(make_archive, catalog_url):
    for module in pkgutil.walk_packages(archiver.catalog.__path__, "archiver.catalog."):
        importlib.import_module(module.name)
    catalog = make_archive({"catalog.url": catalog_url}).storage.catalog
    with catalog.read() as connection, warnings.catch_warnings(action="ignore"):
        context = MigrationContext.configure(connection, opts={"include_name": is_in_both})
        assert compare_metadata(context, metadata) == []
    assert catalog.revision() == HEAD


def test_a_newer_catalog_is_refused(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    with archive.storage.catalog.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ArchiverError, match=r"newer .* Upgrade"):
        Archive.open(archive.root).storage.crawls()


def test_a_catalog_that_is_down_is_named_without_its_password(make_archive):
    archive = make_archive({"catalog.url": f"postgresql://me:hush@127.0.0.1:{free_port()}/x"})
    with pytest.raises(Unavailable, match="server is running") as raised:
        archive.storage.crawls()
    assert "hush" not in str(raised.value)


def test_a_damaged_catalog_points_to_rebuild(archive):
    (archive.root / "catalog.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(Damaged, match="archiver rebuild"):
        archive.storage.crawls()
