"""The unit of the picture index, and where that index is."""

import json
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from archiver.extract.pictures.captions import PictureWords
from archiver.model.pictures import PictureContent, PictureSize
from archiver.search.backends import fields
from archiver.search.backends.factory import open_snapshot, require_opensearch
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.settings.searching import SearchSettings

#: An index in another format is made again.
FORMAT = 2
#: In `IndexField.LINKS`: the entry is a picture on a page.
ON_A_PAGE = "shown"


class PageText(NamedTuple):
    """All that one version of a page lends to a picture."""

    title: str = ""
    language: str | None = None
    words: PictureWords = PictureWords()


class PageCapture(NamedTuple):
    """A capture of a page, with the time of the picture's capture that is nearest to it."""

    timestamp: str
    url: str
    picture_timestamp: str
    crawl: str


class PictureEntry(NamedTuple):
    """One content at one URL: by itself, or as one version of one page shows it.

    It is the entry's stored text. The entry's record is a `PageVersion` of the picture, so the
    clauses for dates, crawls and rules apply to the picture's captures as they do to a page's.
    """

    content: PictureContent
    #: Empty for the picture by itself.
    page_key: str = ""
    page_sha256: str = ""
    page_captures: tuple[PageCapture, ...] = ()
    text: PageText = PageText()

    @classmethod
    def decode(cls, stored: str) -> "PictureEntry":
        content, key, sha256, captures, (title, language, words) = json.loads(stored)
        text = PageText(title, language, PictureWords(*words))
        seen = tuple(map(PageCapture._make, captures))
        return cls(PictureContent(*content), key, sha256, seen, text)

    def encode(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    def label(self, urlkey: str, sha256: str) -> str:
        """Its `IndexField.VERSION`, given the picture's key and content."""
        return fields.label(urlkey) + fields.label(f"{sha256} {self.page_key} {self.page_sha256}")


def size_label(size: PictureSize) -> str:
    """For `IndexField.LINKS`."""
    return f"size{size}"


def target_label(target: int) -> str:
    """For `IndexField.LINKS`: the entry is of the picture whose URL key has this number."""
    return f"target{target:x}"


def location(root: Path, settings: SearchSettings) -> tuple[Path, SearchSettings]:
    """The folder and the settings that open the picture index in place of the text index."""
    if settings.url:
        require_opensearch()
        from archiver.search.backends.opensearch_client import DEFAULT_INDEX

        parts = urlsplit(settings.url)
        path = f"/{parts.path.strip('/') or DEFAULT_INDEX}-pictures"
        settings = settings.model_copy(update={"url": parts._replace(path=path).geturl()})
    return root / "pictures", settings


def picture_snapshot(root: Path, settings: SearchSettings) -> IndexSnapshot:
    return open_snapshot(*location(root, settings))
