"""A capture's content as a reply: read from the store, and rewritten where it holds links."""

from collections.abc import Iterator
from contextlib import ExitStack

from archiver.model.capture import Capture
from archiver.settings.serving import ServeSettings
from archiver.view import View
from replay.wayback import headers
from replay.wayback.cache import ReplyCache
from replay.wayback.replay_url import IDENTITY_MODE
from replay.wayback.reply import Reply, Stream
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
        # A bitmap is the same in every page and at every timestamp.
        is_bitmap = capture.mime.startswith("image/") and capture.mime != "image/svg+xml"
        key = (capture.place, None if is_bitmap else context)
        if not (reply := self._cache.get(key)):
            reply = self._read(view, capture, context)
            if isinstance(reply.body, bytes):
                self._cache.put(key, reply)
        return reply

    def _read(self, view: View, capture: Capture, context: RewriteContext) -> Reply:
        with ExitStack() as record:
            response = record.enter_context(view.open(capture))
            head, size = response.head, capture.size or 0
            status = head.status if head.status and head.status >= 200 else 200
            has_links = (
                size <= self._max_rewrite and status != 206 and rewrite_type(head.mime, context)
            )
            if not has_links and size > _MAX_BUFFERED_BYTES:
                stream = _streamed(response.body(), record.pop_all())
                next(stream)
                return Reply(status, headers.replayed(head), stream, size, response.check)
            body = b"".join(response.body())
        if has_links and (kind := rewrite_type(head.mime, context, body)):
            body, content_type = rewrite(body, kind, head, capture, context)
            return Reply(status, headers.replayed(head, content_type, context.url_rewriter), body)
        return Reply(status, headers.replayed(head), body)


def _streamed(body: Iterator[bytes], record: ExitStack) -> Stream:
    with record:
        # The caller consumes this at once: closing an unstarted generator leaves the record open.
        yield b""
        yield from body
