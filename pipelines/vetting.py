"""Making sure that an original's file is still there, before a fetch's body is dropped for it."""

import asyncio
import threading
from concurrent.futures import Future
from functools import partial

from archiver.archive import Archive
from archiver.catalog import files
from archiver.catalog.captures import Original
from archiver.catalog.files import File, FileState
from archiver.catalog.originals import Originals
from archiver.catalog.session import Session
from archiver.errors import Unavailable
from archiver.store import Store
from archiver.store.replicated import is_gone

#: Seconds. An outage is no loss, so the catalog is believed while a store is slower than this.
_PATIENCE = 2


class VettedOriginals:
    """Each file is looked for once, when it is first needed."""

    def __init__(self, archive: Archive, session: Session, writer: str) -> None:
        self._archive, self._session = archive, session
        self._originals = Originals(session, writer)
        self._vetted: set[str] = set()
        self._turn = asyncio.Lock()
        self._overdue: Future[bool] | None = None

    async def find(self, sha256: str, framing: str) -> Original | None:
        while original := self._originals.find(sha256, framing):
            if (key := original.place.file) in self._vetted:
                break
            async with self._turn:
                if key in self._vetted:
                    continue
                if self._overdue and not self._overdue.done():
                    break
                await self._vet(key)
        return original

    async def _vet(self, key: str) -> None:
        (file,) = self._session.read(partial(files.find, key=key, state=None))
        if file.state is FileState.STORED and not await self._is_there(file):
            self._originals.leave_out(file.id)
        self._vetted.add(key)

    async def _is_there(self, file: File) -> bool:
        stores, key = self._session.patiently(partial(self._archive.copies, file.key))
        answer: Future[bool] = Future()
        answer.set_running_or_notify_cancel()

        def look() -> None:
            try:
                answer.set_result(any(_may_hold(store, key, file.size) for store in stores.all))
            except Exception as error:
                answer.set_exception(error)

        # Not in the loop's own threads, which Ctrl-C would have to wait for.
        threading.Thread(target=look, daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(answer), _PATIENCE)
        except TimeoutError:
            self._overdue = answer
            return True


def _may_hold(store: Store, key: str, size: int) -> bool:
    try:
        return store.size(key) == size
    except Unavailable:
        return not is_gone(store)
