"""A capture's content as a reply: read from the store, and rewritten where it holds links."""

from collections.abc import Iterator
from contextlib import ExitStack

from archiver.model.capture import Capture
from archiver.settings.serving import ServeSettings
from archiver.view import View
from archiver.warc.seeking import MIN_INDEXED_BYTES
from replay.wayback import fuzzy, headers, streams
from replay.wayback.cache import ReplyCache
from replay.wayback.replay_url import IDENTITY_MODE
from replay.wayback.reply import Reply, Stream, requested_span
from replay.wayback.rewrite.dispatch import RewriteContext, rewrite, rewrite_type

#: A larger body is streamed.
_MAX_BUFFERED_BYTES = 1 << 20


class ContentLoader:
    """Reads a capture's body, rewrites it if it has links, and caches the reply."""

    def __init__(self, settings: ServeSettings) -> None:
        self._max_rewrite = settings.max_rewrite_bytes
        self._cache = ReplyCache(settings.cache_bytes)

    def reply(self, view: View, capture: Capture, context: RewriteContext) -> Reply:
        # Bulk downloads by id_ request each file once, and would only flush the cache.
        if context.address.mode == IDENTITY_MODE:
            return self._read(view, capture, context)
        # Which rendition is archived can change, so a playlist is not cached.
        if streams.is_playlist(capture):
            return _playlist(view, capture, context)
        # A bitmap is the same in every page and at every timestamp.
        is_bitmap = capture.mime.startswith("image/") and capture.mime != "image/svg+xml"
        key = (capture.place, None if is_bitmap else context)
        if not (reply := self._cache.get(key)):
            reply = self._read(view, capture, context)
            if isinstance(reply.body, bytes):
                self._cache.put(key, reply)
        return reply

    def part(
        self, view: View, capture: Capture, context: RewriteContext, range_header: str
    ) -> Reply:
        """The reply to a request with a Range header."""
        size = capture.size or 0
        is_rewritten = size <= self._max_rewrite and rewrite_type(capture.mime, context)
        span = requested_span(range_header, size)
        if span and span[0] < size >= MIN_INDEXED_BYTES and not is_rewritten:
            (start, stop), response = span, view.open_seekable(capture)
            # A player's first request is for all of it, and must not wait for an index.
            is_quick = response and (response.is_indexed or stop - start < size)
            if response and is_quick and headers.status(response.head) == 200:
                sent = headers.replayed(response.head)
                sent.append(("Content-Range", f"bytes {start}-{stop - 1}/{size}"))
                return Reply(206, sent, response.read(start, stop), stop - start)
        return self.reply(view, capture, context).part(range_header)

    def _read(self, view: View, capture: Capture, context: RewriteContext) -> Reply:
        with ExitStack() as record:
            response = record.enter_context(view.open(capture))
            head, size = response.head, capture.size or 0
            status = headers.status(head)
            has_links = (
                size <= self._max_rewrite and status != 206 and rewrite_type(head.mime, context)
            )
            url = context.address.url
            may_be_jsonp = (
                url != capture.url
                and context.address.mode != IDENTITY_MODE
                and size <= self._max_rewrite
                and fuzzy.names_a_callback(url)
            )
            if not (has_links or may_be_jsonp) and size > _MAX_BUFFERED_BYTES:
                stream = _streamed(response.body(), record.pop_all())
                next(stream)
                return Reply(status, headers.replayed(head), stream, size, response.check)
            body = b"".join(response.body())
        if may_be_jsonp:
            body = fuzzy.with_requested_callback(body, capture.url, url)
        if has_links and (kind := rewrite_type(head.mime, context, body)):
            body, content_type = rewrite(body, kind, head, capture, context)
            return Reply(status, headers.replayed(head, content_type, context.url_rewriter), body)
        return Reply(status, headers.replayed(head), body)


def _playlist(view: View, capture: Capture, context: RewriteContext) -> Reply:
    with view.open(capture) as response:
        head, body = response.head, b"".join(response.body())
    is_for_script = context.is_fetched or context.address.mode == "wkrf_"
    url_rewriter = None if is_for_script else context.url_rewriter
    body = streams.rewrite_playlist(body, capture, view, url_rewriter)
    return Reply(headers.status(head), headers.replayed(head), body)


def _streamed(body: Iterator[bytes], record: ExitStack) -> Stream:
    with record:
        # The caller consumes this at once: closing an unstarted generator leaves the record open.
        yield b""
        yield from body
