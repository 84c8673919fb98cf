"""Checking that an original record is readable, before a revisit refers to it."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from queue import SimpleQueue

from archiver.catalog.captures import Original
from archiver.catalog.originals import OriginalLookup
from archiver.catalog.session import CatalogSession
from archiver.errors import Damaged, Missing, Unavailable
from archiver.model.capture import RecordLocation
from archiver.storage.responses import read_record
from archiver.storage.storage import Storage
from archiver.store import Store
from archiver.store.replicated import Stores

#: A read times out after so many seconds, and one more for each so many bytes.
_TIMEOUT, _BYTES_A_SECOND = 5, 2_000_000
#: Results are remembered for at most so many seconds, and so many records.
_CACHE_SECONDS, _CACHE_SIZE = 3600, 50_000
_THREADS = 32


class CheckedOriginals:
    """Finds originals that this worker wrote, or has recently read in full from a store."""

    def __init__(self, storage: Storage, session: CatalogSession, writer: str) -> None:
        self._session = session
        self._originals = OriginalLookup(session, writer)
        self._copies = lru_cache(maxsize=64)(storage.copies)
        self._threads = _CheckThreads()
        self._results: dict[RecordLocation, asyncio.Future[bool]] = {}
        self._results_expire = 0.0

    async def find(self, sha256: str, framing: str) -> Original | None:
        # Where an original is damaged, the newest is the copy that was stored in its place.
        for newest in (False, True):
            if not (found := self._originals.find(sha256, framing, newest=newest)):
                break
            original, is_own = found
            if is_own or await self._is_valid(original):
                return original
        return None

    def close(self) -> None:
        self._threads.close()

    def _is_valid(self, original: Original) -> asyncio.Future[bool]:
        place, now = original.place, time.monotonic()
        if now > self._results_expire or len(self._results) > _CACHE_SIZE:
            self._results, self._results_expire = {}, now + _CACHE_SECONDS
        result = self._results.get(place)
        if result is None or result.cancelled():
            stores, key = self._session.retrying(partial(self._copies, place.file))
            timeout = _TIMEOUT + place.length / _BYTES_A_SECOND
            result = self._threads.run(partial(_has_valid_copy, stores, key, original), timeout)
            self._results[place] = result
        return result


def _has_valid_copy(stores: Stores, key: str, original: Original) -> bool:
    place = original.place

    def check(store: Store) -> None:
        with store.open(key, place.offset, place.length) as stream:
            read_record(stream, place, original.digest).check()

    try:
        stores.first(check)
    except (Damaged, Missing, Unavailable):
        return False
    return True


class _CheckThreads:
    """Runs checks in daemon threads. Ctrl-C would have to wait for an executor's threads."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads = self._running = self._overdue = 0

    def run(self, check: Callable[[], bool], timeout: float) -> asyncio.Future[bool]:
        """The check's result. False if it times out, or while an earlier one still hangs."""
        loop = asyncio.get_running_loop()
        result: asyncio.Future[bool] = loop.create_future()
        if self._overdue:
            result.set_result(False)
            return result
        is_overdue = False

        def time_out() -> None:
            nonlocal is_overdue
            is_overdue, self._overdue = True, self._overdue + 1
            if not result.done():
                result.set_result(False)

        def finish(outcome: bool | Exception) -> None:
            timer.cancel()
            self._running -= 1
            self._overdue -= is_overdue
            if result.done():
                return
            if isinstance(outcome, Exception):
                result.set_exception(outcome)
            else:
                result.set_result(outcome)

        def work() -> None:
            outcome: bool | Exception
            try:
                outcome = check()
            except Exception as error:
                outcome = error
            # The loop is closed if the crawl has ended meanwhile.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(finish, outcome)

        timer = loop.call_later(timeout, time_out)
        self._running += 1
        if self._threads < min(self._running, _THREADS):
            self._threads += 1
            threading.Thread(target=self._serve, name="check-original", daemon=True).start()
        self._queue.put(work)
        return result

    def close(self) -> None:
        for _ in range(self._threads):
            self._queue.put(None)
        self._threads = 0

    def _serve(self) -> None:
        while work := self._queue.get():
            work()
