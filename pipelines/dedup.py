"""Deduplication by payload digest."""

from collections.abc import Iterator

from archiver.catalog.captures import Original
from archiver.catalog.repeats import CaptureIdentity
from archiver.model.capture import Capture
from archiver.warc.requests import ArchivedRequest
from pipelines.items import FetchItem, FetchRecord, SpoolPipeline


class DedupPipeline(SpoolPipeline):
    """Item pipeline that finds the stored record, if any, with each exchange's payload.

    It also drops what a browser's visit fetched again, and the crawl already has.
    """

    async def process_item(self, item: object) -> object:
        if isinstance(item, FetchItem):
            for record in item.records:
                if record.unchanged:
                    record.original = _original_of(record.unchanged)
                elif key := record.content_key:
                    record.original = await self.spool.original(*key)
            if len(item.records) > 1:
                item.records[:] = self._without_repeats(item.records)
        return item

    def _without_repeats(self, records: list[FetchRecord]) -> Iterator[FetchRecord]:
        seen = self.spool.uncommitted_identities()
        for record in records:
            if exchange := record.exchange:
                key = ArchivedRequest.parse([exchange.request]).key()
                url, status, sha256 = record.log.url, exchange.head.status, exchange.measure.sha256
                identity = CaptureIdentity(url, key, status, sha256)
                if record.may_repeat and (identity in seen or self.spool.has_committed(identity)):
                    continue
                seen.add(identity)
            yield record


def _original_of(capture: Capture) -> Original:
    return Original(
        capture.original_url or capture.url,
        capture.original_timestamp or capture.timestamp,
        capture.digest,
        capture.original or capture.place,
        capture.declared_digest,
    )
