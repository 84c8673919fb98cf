"""The second item pipeline: write a fetch's WARC records to the spool."""

import asyncio
from collections.abc import Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import BinaryIO
from urllib.parse import quote

from archiver.model.capture import Capture
from archiver.urls import surt_key
from archiver.warc import writer
from archiver.warc.writer import WarcWriter
from pipelines.items import Exchange, FetchItem, ItemPipeline
from pipelines.spool.spool import SpoolClosed

# A longer body is compressed in a thread, so that other fetches go on meanwhile.
_LONG = 1024 * 1024
_UNESCAPED = bytes(range(0x20, 0x7F)).replace(b"%", b"")


class WarcPipeline(ItemPipeline):
    async def process_item(self, item: FetchItem) -> FetchItem:
        exchange = item.exchange
        if exchange is None:
            return item
        timestamp = writer.timestamp_at(item.log.time // 1000)
        fields = _response_fields(item, exchange, timestamp)
        if item.original or exchange.length < _LONG:
            with self.spool.appending() as warc:
                _write_request(warc, fields, exchange)
                place = warc.write(fields, _block(item, exchange))
                _write_leftovers(warc, fields, item, exchange)
        else:
            with TemporaryFile(dir=self.spool.scratch) as packed:
                await asyncio.to_thread(self._pack, packed, fields, exchange)
                with self.spool.appending() as warc:
                    _write_request(warc, fields, exchange)
                    place = warc.copy(packed)
                    _write_leftovers(warc, fields, item, exchange)
        return item._replace(capture=self._capture(item, exchange, timestamp, *place))

    def _pack(self, packed: BinaryIO, fields: writer.Fields, exchange: Exchange) -> None:
        def block() -> Iterator[bytes]:
            for piece in chain([exchange.head.raw], exchange.pieces()):
                if self.collector.has_ended:
                    raise SpoolClosed
                yield piece

        length = len(exchange.head.raw) + exchange.length
        warc = WarcWriter(packed, level=self.spool.level)
        warc.stream(fields, block(), length, writer.block_digest(block()))

    def _capture(
        self, item: FetchItem, exchange: Exchange, timestamp: str, offset: int, length: int
    ) -> Capture:
        url, original, unchanged = item.log.url, item.original, item.unchanged
        content = unchanged or exchange.measure
        return Capture(
            url=url,
            urlkey=surt_key(url),
            timestamp=timestamp,
            status=unchanged.status if unchanged else exchange.head.status,
            mime=unchanged.mime if unchanged else exchange.head.mime,
            digest=original.digest if original else content.digest,
            sha256=content.sha256,
            size=content.size,
            crawl=self.spool.crawl.name,
            file=self.spool.key,
            offset=offset,
            length=length,
            scope=item.scope,
            redirect=exchange.head.redirect(url),
            truncated=exchange.truncated,
            framing=None if original else exchange.measure.framing,
            revisit=original is not None,
            original=original.place if original else None,
            original_url=original.url if original else None,
            original_timestamp=original.timestamp if original else None,
        )


def _response_fields(item: FetchItem, exchange: Exchange, timestamp: str) -> writer.Fields:
    head = exchange.head
    fields = {
        "WARC-Type": "response",
        "WARC-Record-ID": writer.record_id(),
        "WARC-Date": writer.warc_date(timestamp),
        "WARC-Target-URI": item.log.url,
        "WARC-IP-Address": item.log.address,
        "WARC-Truncated": exchange.truncated,
        writer.SCOPE: item.scope,
        "Content-Type": writer.RESPONSE,
    }
    if original := item.original:
        fields["WARC-Type"] = "revisit"
        fields["WARC-Profile"] = writer.NOT_MODIFIED if item.unchanged else writer.IDENTICAL_PAYLOAD
        fields["WARC-Refers-To-Target-URI"] = original.url
        fields["WARC-Refers-To-Date"] = writer.warc_date(original.timestamp)
        fields["WARC-Payload-Digest"] = original.payload_digest
        # The standard asks for this where a block keeps the head and leaves out the payload.
        fields["WARC-Truncated"] = None if item.unchanged else "length"
    elif not head.raw:
        # HTTP/0.9: a body with no head, which no reader would take for a response.
        fields["WARC-Type"], fields["Content-Type"] = "resource", None
    elif not head.is_ambiguous:
        fields["WARC-Payload-Digest"] = f"sha1:{exchange.measure.digest}"
    return fields


def _block(item: FetchItem, exchange: Exchange) -> bytes:
    if item.unchanged:
        # With the 304's head here, pywb would replay an empty 304 instead of the page.
        return b""
    if item.original:
        return exchange.head.raw
    return b"".join([exchange.head.raw, *exchange.pieces()])


def _write_request(warc: WarcWriter, response: writer.Fields, exchange: Exchange) -> None:
    warc.write(_beside(response, "request", writer.REQUEST), exchange.request)


def _write_leftovers(
    warc: WarcWriter, response: writer.Fields, item: FetchItem, exchange: Exchange
) -> None:
    """What the server sent that cannot stand in the response's own record."""
    if sent := exchange.preamble + (exchange.head.raw if item.unchanged else b""):
        # Under any other type, pywb would index this record as a capture, and replay it.
        block = writer.field_lines({"head-as-served": quote(sent, safe=_UNESCAPED)})
        warc.write(_beside(response, "metadata", writer.FIELDS), block)


def _beside(response: writer.Fields, kind: str, content_type: str) -> writer.Fields:
    return {
        "WARC-Type": kind,
        "WARC-Record-ID": writer.record_id(),
        "WARC-Date": response["WARC-Date"],
        "WARC-Target-URI": response["WARC-Target-URI"],
        "WARC-Concurrent-To": response["WARC-Record-ID"],
        "Content-Type": content_type,
    }
