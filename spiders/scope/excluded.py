"""Matching URLs against the operator's exclusions."""

import re
from collections.abc import Iterable

from archiver.model.progress import Exclusion
from archiver.urls import KeyRange, key_ranges, surt_key


class ExcludedUrls:
    """The URLs that a crawl's exclusions and the patterns of `scope.exclude` keep out."""

    def __init__(self, patterns: Iterable[str], exclusions: Iterable[Exclusion]) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._ranges: list[KeyRange] = []
        for exclusion in exclusions:
            if exclusion.match is None:
                self._patterns.append(re.compile(exclusion.text))
            else:
                self._ranges += key_ranges(exclusion.text, exclusion.match)

    def by_address(self, url: str) -> bool:
        if not self._ranges:
            return False
        key = surt_key(url)
        return any(key in keys for keys in self._ranges)

    def by_pattern(self, url: str) -> bool:
        return bool(self._patterns) and any(pattern.search(url) for pattern in self._patterns)
