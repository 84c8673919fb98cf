"""The Parquet tables in the store: their columns, their parts, and DuckDB over them."""

from archiver.tables.parts import TablePart, delete_part, list_parts, write_part, writing_part
from archiver.tables.query import Connection, Tables, connect
from archiver.tables.schemas import Table

__all__ = [
    "Connection",
    "Table",
    "TablePart",
    "Tables",
    "connect",
    "delete_part",
    "list_parts",
    "write_part",
    "writing_part",
]
