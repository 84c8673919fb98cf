"""The catalog, and all of the archive's SQL.

Each module holds plain functions that take a connection, so that a caller can join several in
one transaction.
"""

from archiver.catalog.database import Catalog

__all__ = ["Catalog"]
