"""Exporting part of the archive as a self-contained file."""

from pipelines.export.counts import ExportCounts
from pipelines.export.job import ExportFormat, export
from pipelines.export.selection import ExportFilter
from pipelines.export.url_lists import read_urls

__all__ = ["ExportCounts", "ExportFilter", "ExportFormat", "export", "read_urls"]
