"""The first item pipeline: find the record that already holds a fetch's content."""

from archiver.catalog.captures import Original
from archiver.model.capture import Capture
from pipelines.items import FetchItem, ItemPipeline


class DedupPipeline(ItemPipeline):
    async def process_item(self, item: FetchItem) -> FetchItem:
        if item.exchange is None:
            return item
        if item.unchanged:
            return item._replace(original=_original_of(item.unchanged))
        head, measure = item.exchange.head, item.exchange.measure
        # A revisit is replayed under its own head, so other tools must be able to read that.
        if measure.framing is None or not head.raw or head.is_ambiguous:
            return item
        original = await self.spool.original(measure.sha256, measure.framing)
        return item._replace(original=original) if original else item


def _original_of(capture: Capture) -> Original:
    return Original(
        capture.original_url or capture.url,
        capture.original_timestamp or capture.timestamp,
        capture.digest,
        capture.original or capture.place,
        capture.declared_digest,
    )
