"""The last item pipeline: put a fetch down for the next commit.

Nothing may wait between the writing of its records and this, or a commit could vouch for the
records while their URL is still queued.
"""

import dataclasses

from archiver.model.crawl_log import FetchOutcome
from pipelines.items import FetchItem, ItemPipeline


class CommitPipeline(ItemPipeline):
    def process_item(self, item: FetchItem) -> FetchItem:
        if item.original:
            item = item._replace(log=dataclasses.replace(item.log, outcome=FetchOutcome.DUPLICATE))
        self.spool.note(item.log, item.capture)
        self.collector.settle(item)
        return item
