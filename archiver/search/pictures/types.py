"""The values that a search for pictures returns."""

from dataclasses import dataclass
from urllib.parse import unquote

from archiver.search.query.version import site_name


@dataclass(frozen=True, slots=True, kw_only=True)
class PicturePage:
    """A page that showed a picture, with its words for it. They are plain text, never markup."""

    url: str
    timestamp: str
    title: str
    alt: str
    #: The picture's `title` attribute.
    tooltip: str
    caption: str
    nearby: str


@dataclass(frozen=True, slots=True, kw_only=True)
class PictureHit:
    """One content, at the URL and in the capture that match best."""

    url: str
    timestamp: str
    #: When that URL had this content, within the dates and crawls asked for.
    dates: tuple[str, ...]
    #: `url`, and other URLs that had the same bytes.
    urls: tuple[str, ...]
    mime: str
    width: int
    height: int
    #: In bytes.
    size: int
    sha256: str
    crawl: str
    #: The titles, captions, keywords and credits that the file holds.
    metadata: str
    has_thumbnail: bool
    score: float
    #: The page that matches best, then others, the latest first.
    pages: tuple[PicturePage, ...]
    #: Whether `pages` was cut short.
    more_pages: bool

    @property
    def page(self) -> PicturePage | None:
        return self.pages[0] if self.pages else None

    @property
    def page_url(self) -> str | None:
        return self.pages[0].url if self.pages else None

    @property
    def site(self) -> str:
        """Its first page's site, or else its own."""
        return site_name((self.page or self).url)

    @property
    def description(self) -> str:
        """The best few words for it, or else its file name."""
        page = self.page
        own = (page.caption, page.alt, page.tooltip) if page else ()
        name = self.url.partition("?")[0].rstrip("/").rpartition("/")[2]
        return next(filter(None, (*own, self.metadata, page.title if page else "")), unquote(name))


@dataclass(frozen=True, slots=True, kw_only=True)
class PictureResults:
    """One page of pictures."""

    hits: tuple[PictureHit, ...]
    total: int
    #: False when `total` is estimated from a sample.
    exact: bool
    more: bool
