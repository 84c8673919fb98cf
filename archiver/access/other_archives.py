"""Applies this archive's access rules and erasures to what other archives hold."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar
from urllib.parse import unquote

from archiver.catalog import erasures, lookup
from archiver.model.capture import Selection
from archiver.model.erasure import ErasedUrls, capture_number
from archiver.model.rules import AccessFilter, Restriction
from archiver.model.tracking import without_tracking
from archiver.storage.storage import Storage
from archiver.urls import KeyRange, normalize, surt_key

_URL_IN_LINK = re.compile(r"/\d{14}[\w-]*/(https?(?::|%3A).*)", re.I)


@dataclass(frozen=True, slots=True, kw_only=True)
class RemoteCapture:
    """A capture that another archive says it holds."""

    url: str
    timestamp: str
    #: Where that archive replays it. Always http or https.
    link: str
    #: Its payload digest, if that archive gave one.
    digest: str = ""


_Capture = TypeVar("_Capture", bound=RemoteCapture)


class RemoteFilter:
    """Which captures of other archives one visitor may be told of.

    A rule or an erasure that names a crawl is about that crawl alone. If it hid their captures,
    the gap would show that the crawl exists.
    """

    def __init__(self, storage: Storage, access_filter: AccessFilter) -> None:
        self._catalog, self._access_filter = storage.catalog, access_filter
        self._existing = access_filter.at_least(Restriction.ABSENT)
        conditions = access_filter.conditions
        self._contents = {each.sha256 for each in conditions if each.sha256 and not each.crawls}
        self._keys: dict[str, set[str]] = {}
        self._contents_at: dict[str, set[str]] = {}

    def admitted(self, captures: Sequence[_Capture]) -> list[_Capture]:
        numbers = [capture_number(each.url, each.timestamp) for each in captures]
        with self._catalog.read() as connection:
            erased_urls = ErasedUrls.barred_by(erasures.every(connection))
            erased = erasures.barred_numbers(connection, numbers)
        return [
            capture
            for capture, number in zip(captures, numbers, strict=True)
            if number not in erased and not self._hides(capture, erased_urls)
        ]

    def _hides(self, capture: RemoteCapture, erased_urls: ErasedUrls) -> bool:
        if not (erased_urls or self._access_filter.conditions):
            return False
        same = self._by_digest.get(capture.digest.rpartition(":")[2]) if capture.digest else None
        return any(
            erased_urls.covers(key, capture.timestamp)
            or any(
                self._access_filter.hides(key, capture.timestamp, sha256, crawl="")
                for sha256 in (same, *self._hidden_contents(key))
            )
            for key in self._keys_of(capture)
        )

    def _keys_of(self, capture: RemoteCapture) -> set[str]:
        """An archive may answer with another spelling of a URL, which only its link shows."""
        urls = [capture.url]
        if found := _URL_IN_LINK.search(capture.link):
            urls.append(unquote(found[1]) if "%" in found[1][:6] else found[1])
        for url in urls:
            if url not in self._keys:
                spellings = {url, without_tracking(normalize(url) or url)}
                self._keys[url] = set(map(surt_key, spellings))
        return {key for url in urls for key in self._keys[url]}

    def _hidden_contents(self, key: str) -> set[str]:
        """Their content is not known, so it may be any hidden content that we saw at that URL."""
        if self._contents and key not in self._contents_at:
            selection = Selection(keys=(KeyRange.exactly(key),))
            with self._catalog.read() as connection:
                ours = lookup.select(connection, selection, self._existing)
                self._contents_at[key] = self._contents.intersection(each.sha256 for each in ours)
        return self._contents_at.get(key, set())

    @cached_property
    def _by_digest(self) -> dict[str, str]:
        """The SHA-256 of each hidden content, by the digest that our API gives for it."""
        found = {}
        with self._catalog.read() as connection:
            for sha256 in self._contents:
                selection = Selection(sha256=sha256)
                with closing(lookup.select(connection, selection, self._existing)) as ours:
                    if (capture := next(ours, None)) and capture.digest:
                        found[capture.digest.rpartition(":")[2]] = sha256
        return found
