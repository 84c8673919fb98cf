"""Deduplication by payload digest."""

from archiver.catalog.captures import Original
from archiver.model.capture import Capture
from pipelines.items import FetchItem, SpoolPipeline


class DedupPipeline(SpoolPipeline):
    """Item pipeline that finds the stored record, if any, with each exchange's payload."""

    async def process_item(self, item: object) -> object:
        if isinstance(item, FetchItem):
            for record in item.records:
                if record.unchanged:
                    record.original = _original_of(record.unchanged)
                elif key := record.content_key:
                    record.original = await self.spool.original(*key)
        return item


def _original_of(capture: Capture) -> Original:
    return Original(
        capture.original_url or capture.url,
        capture.original_timestamp or capture.timestamp,
        capture.digest,
        capture.original or capture.place,
        capture.declared_digest,
    )
