"""Adding a fetch to the next commit.

Nothing may wait between `WarcPipeline` and this pipeline. Otherwise a commit could cover the
records while their URL is still queued.
"""

from dataclasses import replace

from archiver.model.crawl_log import FetchOutcome
from pipelines.items import FetchItem, SpoolPipeline


class CommitPipeline(SpoolPipeline):
    """Item pipeline that adds a fetch to the next commit, and tells the worker."""

    async def process_item(self, item: object) -> object:
        if isinstance(item, FetchItem):
            for record in item.records:
                if record.original:
                    record.log = replace(record.log, outcome=FetchOutcome.DUPLICATE)
                self.spool.add(record.log, record.capture, record.rendering_captures)
            self.listener.item_stored(item)
        return item
