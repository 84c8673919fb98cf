"""Exports a collection to the WACZ file that the console and the portal offer."""

from archiver.access import collection_downloads
from archiver.access.collection_downloads import CollectionDownload
from archiver.model import dates
from archiver.model.collection import CuratedCollection
from archiver.settings.indexing import IndexSettings
from archiver.storage.storage import Storage
from archiver.view import ViewFactory
from pipelines.export import job
from pipelines.export.counts import ExportCounts
from pipelines.export.selection import ExportFilter


def export_download(
    storage: Storage, views: ViewFactory, settings: IndexSettings, collection: CuratedCollection
) -> tuple[CollectionDownload, ExportCounts]:
    path = collection_downloads.wacz_path(storage, collection)
    own = collection.crawls(storage.crawls())
    # Read before the export, so that a rule which is added meanwhile makes the file out of date.
    rules = collection_downloads.rules_digest(views.rulebook(), (c.name for c in own))
    path.parent.mkdir(exist_ok=True)
    export_filter = ExportFilter(collection=collection, crawls=tuple(crawl.name for crawl in own))
    counts = job.export(storage, views.for_visitor, settings, export_filter, path)
    size, uids = path.stat().st_size, [crawl.uid for crawl in own]
    made = CollectionDownload(path, size, dates.now(), counts.captures, uids, rules)
    collection_downloads.record(made)
    return made, counts
