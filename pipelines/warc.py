"""Writing a fetch's WARC records to the spool."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from tempfile import TemporaryFile
from typing import BinaryIO
from urllib.parse import quote

from archiver.catalog.captures import Original
from archiver.http.body import measure
from archiver.http.head import NO_HEAD
from archiver.model.capture import Capture
from archiver.model.crawl_log import FetchOutcome, LogEntry, Refusal
from archiver.model.erasure import ErasedUrls
from archiver.urls import surt_key
from archiver.warc import writer
from archiver.warc.requests import ArchivedRequest, with_request
from archiver.warc.writer import WarcWriter
from pipelines.items import Exchange, FetchItem, FetchRecord, Rendering, SpoolPipeline
from pipelines.spool.spool import SpoolClosed, as_original

# A longer body is compressed in a thread, so that other fetches go on meanwhile.
_LONG = 1024 * 1024
_UNESCAPED = bytes(range(0x20, 0x7F)).replace(b"%", b"")


class WarcPipeline(SpoolPipeline):
    """Item pipeline that writes a request and a response or revisit record for each exchange."""

    async def process_item(self, item: object) -> object:
        if not isinstance(item, FetchItem):
            return item
        # Only the last step writes to the spool. It never waits, so no commit splits an item.
        with ExitStack() as files:
            compressed: dict[int, tuple[writer.Fields, BinaryIO]] = {}
            for number, record in enumerate(item.records):
                exchange = record.exchange
                if exchange and not record.original and exchange.length >= _LONG:
                    fields = _response_fields(record, exchange)
                    file = files.enter_context(TemporaryFile(dir=self.spool.scratch))
                    await asyncio.to_thread(self._compress, file, fields, exchange)
                    compressed[number] = fields, file
            if self.spool.erased:
                self._refuse_erased(item.records, self.spool.erased)
            self._write_all(item.records, compressed)
        return item

    def _refuse_erased(self, records: list[FetchRecord], erased: ErasedUrls) -> None:
        """A fetch may have been under way when its URL was erased."""
        for record in records:
            log = record.log
            if record.exchange and erased.covers(surt_key(log.url), _timestamp(record)):
                record.exchange = record.original = record.unchanged = None
                outcome, reason = FetchOutcome.REFUSED, Refusal.ERASED
                record.log = LogEntry(url=log.url, time=log.time, outcome=outcome, reason=reason)

    def _write_all(
        self, records: list[FetchRecord], compressed: dict[int, tuple[writer.Fields, BinaryIO]]
    ) -> None:
        # A payload may be repeated within the item, where its original had no location until now.
        written: dict[tuple[str, str] | None, Original] = {}
        for number, record in enumerate(records):
            if (exchange := record.exchange) is None:
                continue
            if written and not record.original:
                record.original = written.get(record.content_key)
            if record.original or number not in compressed:
                self._write(record, exchange, _response_fields(record, exchange), None)
            else:
                self._write(record, exchange, *compressed[number])
            if len(records) > 1 and (capture := record.capture) and capture.framing:
                written[exchange.measure.sha256, capture.framing] = as_original(capture)

    def _write(
        self, record: FetchRecord, exchange: Exchange, fields: writer.Fields, file: BinaryIO | None
    ) -> None:
        with self.spool.appending() as warc:
            request_place = _write_request(warc, fields, exchange)
            place = warc.copy(file) if file else warc.write(fields, _block(record, exchange))
            _write_metadata(warc, fields, record, exchange)
            capture = self._capture(record, exchange, *place)
            if record.renderings:
                record.rendering_captures = tuple(
                    _write_rendering(warc, fields, capture, each) for each in record.renderings
                )
        if not exchange.request.startswith(b"GET "):
            request = ArchivedRequest.parse([exchange.request])
            capture = with_request(capture, request.method, request.key(), request_place)
        record.capture = capture

    def _compress(self, file: BinaryIO, fields: writer.Fields, exchange: Exchange) -> None:
        def block() -> Iterator[bytes]:
            for piece in chain([exchange.head.raw], exchange.pieces()):
                if self.listener.has_ended:
                    raise SpoolClosed
                yield piece

        length = len(exchange.head.raw) + exchange.length
        warc = WarcWriter(file, level=self.spool.level)
        warc.stream(fields, block(), length, writer.block_digest(block()))

    def _capture(
        self, record: FetchRecord, exchange: Exchange, offset: int, length: int
    ) -> Capture:
        url, original, unchanged = record.log.url, record.original, record.unchanged
        content = unchanged or exchange.measure
        return Capture(
            url=url,
            urlkey=surt_key(url),
            timestamp=_timestamp(record),
            status=unchanged.status if unchanged else exchange.head.status,
            mime=unchanged.mime if unchanged else exchange.head.mime,
            digest=original.digest if original else content.digest,
            sha256=content.sha256,
            size=content.size,
            crawl=self.spool.crawl.name,
            file=self.spool.key,
            offset=offset,
            length=length,
            scope=record.scope,
            redirect=exchange.head.redirect(url),
            truncated=exchange.truncated,
            framing=None if original else exchange.measure.framing,
            revisit=original is not None,
            original=original.place if original else None,
            original_url=original.url if original else None,
            original_timestamp=original.timestamp if original else None,
        )


def _timestamp(record: FetchRecord) -> str:
    return writer.timestamp_at(record.log.time // 1000)


def _response_fields(record: FetchRecord, exchange: Exchange) -> writer.Fields:
    head = exchange.head
    fields = {
        "WARC-Type": "response",
        "WARC-Record-ID": writer.record_id(),
        "WARC-Date": writer.warc_date(_timestamp(record)),
        "WARC-Target-URI": record.log.url,
        "WARC-IP-Address": record.log.address,
        "WARC-Truncated": exchange.truncated,
        writer.SCOPE: record.scope,
        "Content-Type": writer.RESPONSE,
    }
    if exchange.withheld_from_response:
        fields[writer.WITHHELD] = ", ".join(exchange.withheld_from_response)
    if original := record.original:
        fields["WARC-Type"] = "revisit"
        fields["WARC-Profile"] = (
            writer.NOT_MODIFIED if record.unchanged else writer.IDENTICAL_PAYLOAD
        )
        fields["WARC-Refers-To-Target-URI"] = original.url
        fields["WARC-Refers-To-Date"] = writer.warc_date(original.timestamp)
        fields["WARC-Payload-Digest"] = original.payload_digest
        # The standard asks for this where a block keeps the head and leaves out the payload.
        fields["WARC-Truncated"] = None if record.unchanged else "length"
    elif not head.raw:
        # HTTP/0.9: a body with no head, which no reader would take for a response.
        fields["WARC-Type"], fields["Content-Type"] = "resource", None
    elif not head.is_ambiguous:
        fields["WARC-Payload-Digest"] = f"sha1:{exchange.measure.digest}"
    return fields


def _block(record: FetchRecord, exchange: Exchange) -> bytes:
    if record.unchanged:
        # With the 304's head here, pywb would replay an empty 304 instead of the page.
        return b""
    if record.original:
        return exchange.head.raw
    return b"".join([exchange.head.raw, *exchange.pieces()])


def _write_request(
    warc: WarcWriter, response: writer.Fields, exchange: Exchange
) -> tuple[int, int]:
    fields = _concurrent_fields(response, "request", writer.REQUEST)
    if exchange.withheld_from_request:
        fields = {**fields, writer.WITHHELD: ", ".join(exchange.withheld_from_request)}
    return warc.write(fields, exchange.request)


def _write_rendering(
    warc: WarcWriter, response: writer.Fields, page: Capture, rendering: Rendering
) -> Capture:
    uri, digests = rendering.kind.uri(page.url), measure(NO_HEAD, [rendering.content])
    fields = {
        **_concurrent_fields(response, "resource", rendering.content_type),
        "WARC-Target-URI": uri,
        "WARC-Payload-Digest": f"sha1:{digests.digest}",
        writer.SCOPE: page.scope,
    }
    offset, length = warc.write(fields, rendering.content)
    return Capture(
        url=uri,
        urlkey=page.urlkey,
        timestamp=page.timestamp,
        status=None,
        mime=rendering.content_type.partition(";")[0],
        digest=digests.digest,
        sha256=digests.sha256,
        size=digests.size,
        crawl=page.crawl,
        file=page.file,
        offset=offset,
        length=length,
        scope=page.scope,
    )


def _write_metadata(
    warc: WarcWriter, response: writer.Fields, record: FetchRecord, exchange: Exchange
) -> None:
    """Keep the bytes from the server that the response record cannot hold."""
    if sent := exchange.preamble + (exchange.head.raw if record.unchanged else b""):
        # Under any other type, pywb would index this record as a capture, and replay it.
        block = writer.field_lines({"head-as-served": quote(sent, safe=_UNESCAPED)})
        warc.write(_concurrent_fields(response, "metadata", writer.FIELDS), block)


def _concurrent_fields(response: writer.Fields, kind: str, content_type: str) -> writer.Fields:
    return {
        "WARC-Type": kind,
        "WARC-Record-ID": writer.record_id(),
        "WARC-Date": response["WARC-Date"],
        "WARC-Target-URI": response["WARC-Target-URI"],
        "WARC-Concurrent-To": response["WARC-Record-ID"],
        "Content-Type": content_type,
    }
