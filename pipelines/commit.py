"""The last item pipeline: put a fetch down for the next commit.

Nothing may wait between the writing of its records and this, or a commit could vouch for the
records while their URL is still queued.
"""

import dataclasses

from archiver.fetchlog import Outcome
from pipelines.items import Fetched, Stage


class CommitPipeline(Stage):
    def process_item(self, item: Fetched) -> Fetched:
        if item.original:
            item = item._replace(log=dataclasses.replace(item.log, outcome=Outcome.DUPLICATE))
        self.spool.note(item.log, item.capture)
        self.collector.settle(item)
        return item
