"""The QA results of a crawl, which are kept in the store alone."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from archiver.errors import Damaged, Missing
from archiver.model.qa import QaRun, SiteCheck
from archiver.store import Store, layout
from archiver.store.replicated import Stores

T = TypeVar("T")

#: Sites share files, so that reading a national crawl's results takes few requests.
_SHARDS = 64
_SITES, _RUN = TypeAdapter(dict[str, SiteCheck]), TypeAdapter(QaRun)


class QaResults:
    """Reads and writes one crawl's results. Only one process at a time may write."""

    def __init__(self, stores: Stores, crawl_uid: str) -> None:
        self._stores = stores
        self._folder = f"{layout.QA}{crawl_uid}/"

    def run(self) -> QaRun | None:
        return self._read(f"{self._folder}run.json", _RUN)

    def save_run(self, run: QaRun) -> None:
        self._stores.put(f"{self._folder}run.json", _RUN.dump_json(run))

    def sites(self) -> list[SiteCheck]:
        """The worst first."""
        return sorted(self._every_site(), key=lambda check: check.rank)

    def site(self, site: str) -> SiteCheck | None:
        return self._shard(self._shard_key(site)).get(site)

    def save(self, check: SiteCheck, screenshot: bytes | None) -> None:
        """`screenshot` shows the site's worst page in replay."""
        if screenshot:
            self._stores.put(self._screenshot_key(check.site), screenshot)
        else:
            self._stores.delete(self._screenshot_key(check.site))
        key = self._shard_key(check.site)
        self._stores.put(key, _SITES.dump_json(self._shard(key) | {check.site: check}))

    def remove(self, site: str) -> None:
        self._stores.delete(self._screenshot_key(site))
        key = self._shard_key(site)
        others = {name: check for name, check in self._shard(key).items() if name != site}
        self._stores.put(key, _SITES.dump_json(others))

    def screenshot(self, site: str) -> bytes | None:
        try:
            return self._stores.get(self._screenshot_key(site))
        except Missing:
            return None

    def _every_site(self) -> Iterator[SiteCheck]:
        folder = f"{self._folder}sites/"
        keys = self._stores.first(lambda store: [entry.key for entry in store.list(folder)])
        with ThreadPoolExecutor(8) as pool:
            for shard in pool.map(self._shard, (key for key in keys if key.endswith(".json"))):
                yield from shard.values()

    def _shard(self, key: str) -> dict[str, SiteCheck]:
        return self._read(key, _SITES) or {}

    def _read(self, key: str, adapter: TypeAdapter[T]) -> T | None:
        def read(store: Store) -> T:
            try:
                return adapter.validate_json(store.get(key))
            except ValidationError:
                raise Damaged(
                    f"{key} in {store.url} cannot be read. No capture is affected. "
                    "Delete it, and run `archiver qa` again."
                ) from None

        try:
            return self._stores.first(read)
        except Missing:
            return None

    def _shard_key(self, site: str) -> str:
        return f"{self._folder}sites/{_digest(site)[0] % _SHARDS:02}.json"

    def _screenshot_key(self, site: str) -> str:
        return f"{self._folder}screenshots/{_digest(site).hex()[:32]}.jpg"


def _digest(site: str) -> bytes:
    return hashlib.sha256(site.encode()).digest()
