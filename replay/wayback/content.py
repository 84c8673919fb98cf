"""A capture's content as a reply: read from the store, and rewritten where it holds links."""

from collections.abc import Iterator
from contextlib import ExitStack

from archiver.model.capture import Capture
from archiver.settings.serving import ServeSettings
from archiver.view import View
from replay.wayback import headers
from replay.wayback.address import IDENTITY
from replay.wayback.cache import ReplyCache
from replay.wayback.reply import Reply, Stream
from replay.wayback.rewrite.dispatch import RewriteContext, language_of, rewrite

#: A larger body is streamed.
_READ_WHOLE = 1 << 20


class ContentLoader:
    def __init__(self, settings: ServeSettings) -> None:
        self._max_rewrite = settings.max_rewrite_bytes
        self._cache = ReplyCache(settings.cache_bytes)

    def reply(self, view: View, capture: Capture, occasion: RewriteContext) -> Reply:
        # Whoever harvests files by id_ asks for each once, and would only flush the cache.
        if occasion.address.mode == IDENTITY:
            return self._read(view, capture, occasion)
        # A picture is the same whichever page, of whichever date, it stands in.
        key = (capture.place, None if capture.mime.startswith("image/") else occasion)
        if not (reply := self._cache.get(key)):
            reply = self._read(view, capture, occasion)
            if isinstance(reply.body, bytes):
                self._cache.put(key, reply)
        return reply

    def _read(self, view: View, capture: Capture, occasion: RewriteContext) -> Reply:
        with ExitStack() as record:
            response = record.enter_context(view.open(capture))
            head, size = response.head, capture.size or 0
            status = head.status if head.status and head.status >= 200 else 200
            has_links = (
                size <= self._max_rewrite and status != 206 and language_of(head.mime, occasion)
            )
            if not has_links and size > _READ_WHOLE:
                stream = _streamed(response.body(), record.pop_all())
                next(stream)
                return Reply(status, headers.replayed(head), stream, size, response.check)
            body = b"".join(response.body())
        if has_links and (language := language_of(head.mime, occasion, body)):
            body, content_type = rewrite(body, language, head, capture, occasion)
            return Reply(status, headers.replayed(head, content_type, occasion.pointer), body)
        return Reply(status, headers.replayed(head), body)


def _streamed(body: Iterator[bytes], record: ExitStack) -> Stream:
    with record:
        # Taken at once: closing a generator that has not begun would leave the record open.
        yield b""
        yield from body
