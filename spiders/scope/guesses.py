"""Limits the requests for guessed URLs that a site answers with an error."""

import re
from dataclasses import dataclass, field
from zlib import crc32

from archiver.extract.guesses import MEDIA_EXTENSIONS

#: How many more wrong guesses than right ones a site, and one of its folders, may get.
_SITE_MARGIN, _FOLDER_MARGIN = 30, 5
_MAX_FOLDERS = 64
_FILE_NAME = re.compile(rf"\.(?:{MEDIA_EXTENSIONS}|css|m?js|json|woff2?|pdf)$", re.I)


@dataclass(slots=True)
class GuessBudget:
    """A site's wrong guesses less its right ones, in all and for its recent folders."""

    site: int = 0
    folders: dict[str, int] = field(default_factory=dict)

    def allows(self, url: str) -> bool:
        return self.site < _SITE_MARGIN and self.folders.get(_folder(url), 0) < _FOLDER_MARGIN

    def count(self, url: str, status: int, redirect: str | None, *, is_html: bool) -> None:
        """Count the response to a guess. Many sites answer any path with a page or a redirect."""
        name = _split(url)[1]
        if redirect and _split(redirect)[1] == name:
            # The target is counted.
            return
        is_right = status < 300 and not (is_html and _FILE_NAME.search(name))
        # The credit is bounded, so that a large gallery does not pay for as many errors later.
        step, folder = -1 if is_right else 1, _folder(url)
        self.site = max(self.site + step, -_SITE_MARGIN)
        self.folders[folder] = max(self.folders.pop(folder, 0) + step, -_SITE_MARGIN)
        if len(self.folders) > _MAX_FOLDERS:
            del self.folders[next(iter(self.folders))]


def _folder(url: str) -> str:
    return f"{crc32(_split(url)[0].encode()):x}"


def _split(url: str) -> tuple[str, str]:
    folder, _, name = url.partition("?")[0].rstrip("/").rpartition("/")
    return folder, name
