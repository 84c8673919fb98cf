"""The entry point of picture search, under one visitor's access filter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from archiver.access.view import CaptureView
from archiver.errors import NotArchived, UsageError
from archiver.extract.pictures import fingerprints
from archiver.model.capture import Capture
from archiver.model.pictures import SVG, PictureContent, PictureSize
from archiver.model.rules import AccessFilter
from archiver.search.backends import fields
from archiver.search.backends.clauses import EVERYTHING, All, Clause, OneOf, both, either, without
from archiver.search.backends.fields import IndexField
from archiver.search.index import SearchIndex
from archiver.search.pictures.entry import ON_A_PAGE, PictureEntry, picture_snapshot
from archiver.search.pictures.plan import PicturePlan, VisibleEntry
from archiver.search.pictures.types import PictureHit, PicturePage, PictureResults
from archiver.search.query.request import SearchQuery, SortOrder
from archiver.search.ranking import ordering
from archiver.search.results import counting
from archiver.search.results.counting import PageSample
from archiver.spill import batches

#: The limit of paging. `PictureSearcher.hits` has no limit.
MOST_PICTURES = 10_000
#: The pages that a hit lists: in results, and among a picture's copies.
PAGES_A_HIT, PAGES_A_COPY = 10, 100
MAX_COPIES = 50

_ON_A_PAGE = OneOf(IndexField.LINKS, [ON_A_PAGE])
_PAGES_FIRST = All(bonuses=(OneOf(IndexField.LINKS, [ON_A_PAGE], 1),))
#: One look-up reads at most so many entries.
_MAX_READ = 1000
#: The shapes of copies differ by less than this share.
_MAX_STRETCH = 0.08


class PictureSearcher:
    """Runs queries on the picture index, and returns only what an access filter allows."""

    def __init__(self, index: SearchIndex, access_filter: AccessFilter) -> None:
        self._index, self._access_filter = index, access_filter
        self._captures = CaptureView(index.storage, access_filter)

    def search(
        self,
        query: SearchQuery | str,
        *,
        sizes: Iterable[PictureSize] = (),
        offset: int = 0,
        limit: int = 10,
        order: SortOrder = SortOrder.RELEVANCE,
    ) -> PictureResults:
        """A page of results, with one hit for each content."""
        if offset < 0 or limit < 0 or (end := offset + limit) > MOST_PICTURES:
            raise UsageError(f"Only the first {MOST_PICTURES:,} can be paged. Narrow the search.")
        plan = self._checked_plan(query, sizes)
        top = ordering.first_round(plan, order, end + 1)
        ranked = ordering.best_pages(plan, order, end + 1, None, top)
        sample = PageSample.of(plan.snapshot, plan.clause, facets=False, top=top)
        return PictureResults(
            hits=tuple(_hits(plan, list(plan.load(ranked[offset:end])), PAGES_A_HIT, order)),
            total=max(sample.total, len(ranked)),
            exact=sample.scale == 1,
            more=len(ranked) > end and end < MOST_PICTURES,
        )

    def count(self, query: SearchQuery | str, *, sizes: Iterable[PictureSize] = ()) -> int:
        plan = self._checked_plan(query, sizes)
        return counting.count_pages(plan.snapshot, plan.clause)

    def hits(
        self,
        query: SearchQuery | str,
        *,
        sizes: Iterable[PictureSize] = (),
        order: SortOrder = SortOrder.RELEVANCE,
    ) -> Iterator[PictureHit]:
        """Every matching picture, streamed in order."""
        plan = self._checked_plan(query, sizes)
        matches = ordering.each_page_once(ordering.in_order(plan, order, EVERYTHING, 1000))
        for batch in batches(matches, 50):
            yield from _hits(plan, list(plan.load(batch)), PAGES_A_HIT, order)

    def copies(self, capture: Capture, within: SearchQuery | None = None) -> list[PictureHit]:
        """Where a picture appears: itself first, then its resized copies, the largest first.

        `within` gives dates and crawls.
        """
        itself = self._itself(capture)
        content, plan = itself.entry.content, self._plan(within or "")
        bands = (OneOf(IndexField.LINKS, [b], 1) for b in fingerprints.bands(content.fingerprint))
        same = both(_of_contents([itself]), without(_ON_A_PAGE))
        found: dict[str, VisibleEntry] = {}
        for each in _read(plan, same, 1) + _read(plan, either(*bands), _MAX_READ):
            is_same = each.version.sha256 == capture.sha256
            if is_same or _is_copy(content, each.entry.content):
                is_asked = is_same and each.version.urlkey == capture.urlkey
                if is_asked or each.version.sha256 not in found:
                    found[each.version.sha256] = each
        if within is None:
            found[itself.version.sha256] = itself
        ordered = sorted(
            found.values(),
            key=lambda each: (each.version.sha256 != capture.sha256, -each.entry.content.width),
        )
        return list(_hits(plan, ordered[:MAX_COPIES], PAGES_A_COPY, SortOrder.RELEVANCE))

    def thumbnail(self, capture: Capture) -> tuple[bytes, str]:
        """Its bytes and media type. An SVG picture is its own thumbnail, and may hold scripts."""
        from archiver.extract.pictures import decoding

        content = self._itself(capture).entry.content
        if content.has_thumbnail(capture.size or 0):
            with self._captures.open(capture) as response:
                data = b"".join(response.body())
            if content.mime == SVG:
                return data, SVG
            with suppress(ValueError):
                return decoding.thumbnail(data), "image/jpeg"
        raise NotArchived(f"{capture.url} is too large or too damaged to have a thumbnail.")

    def _itself(self, capture: Capture) -> VisibleEntry:
        label = PictureEntry(PictureContent()).label(capture.urlkey, capture.sha256 or "")
        plan = self._plan(SearchQuery("", capture.timestamp, capture.timestamp))
        if not (found := _read(plan, OneOf(IndexField.VERSION, [label]), 1)):
            raise NotArchived(f"{capture.url} is not among the pictures that are indexed.")
        return found[0]

    def _plan(self, query: SearchQuery | str, sizes: Iterable[PictureSize] = ()) -> PicturePlan:
        query = SearchQuery(query) if isinstance(query, str) else query
        snapshot = picture_snapshot(self._index.storage.root, self._index.settings)
        return PicturePlan(self._index, self._access_filter, snapshot, query, sizes)

    def _checked_plan(self, query: SearchQuery | str, sizes: Iterable[PictureSize]) -> PicturePlan:
        plan = self._plan(query, sizes)
        plan.leave_out_hidden_pages()
        return plan


def _is_copy(one: PictureContent, other: PictureContent) -> bool:
    stretch = one.width * other.height / (one.height * other.width)
    is_same_shape = abs(stretch - 1) < _MAX_STRETCH
    return is_same_shape and fingerprints.are_alike(one.fingerprint, other.fingerprint)


def _of_contents(entries: Iterable[VisibleEntry]) -> Clause:
    return OneOf(IndexField.PAGE, [fields.number(each.version.sha256) for each in entries])


def _read(plan: PicturePlan, clause: Clause, most: int) -> list[VisibleEntry]:
    """The best entries within the plan's dates, whether or not they have its words."""
    matches = plan.snapshot.ranked(both(clause, plan.visible.during(plan.window)), most + 1)
    return list(plan.load(list(islice(matches, most))))


def _hits(
    plan: PicturePlan, best: Sequence[VisibleEntry], most_pages: int, order: SortOrder
) -> Iterator[PictureHit]:
    """Most pictures are on few pages, and then one query finds the pages of all."""
    if not best:
        return
    if plan.snapshot.count(_of_contents(best)) <= _MAX_READ:
        others = _read(plan, _of_contents(best), _MAX_READ)
    else:
        each_alone = (both(_of_contents([each]), _PAGES_FIRST) for each in best)
        others = [each for clause in each_alone for each in _read(plan, clause, 5 * most_pages)]
    by_content = defaultdict(list)
    for each in sorted(others, key=lambda each: each.page_captures[-1:], reverse=True):
        by_content[each.version.sha256].append(each)
    end = 0 if order is SortOrder.OLDEST else -1
    for each in best:
        pages: dict[str, VisibleEntry] = {}
        urls: dict[str, str] = {}
        for other in (each, *by_content[each.version.sha256]):
            urls.setdefault(other.version.urlkey, other.captures[end].url)
            if other.entry.page_key:
                pages.setdefault(other.entry.page_key, other)
        content, capture = each.entry.content, each.captures[end]
        yield PictureHit(
            url=capture.url,
            timestamp=capture.timestamp,
            dates=tuple(dict.fromkeys(seen.timestamp for seen in each.captures)),
            urls=tuple(islice(urls.values(), most_pages)),
            mime=content.mime,
            width=content.width,
            height=content.height,
            size=each.version.size,
            sha256=each.version.sha256,
            crawl=capture.crawl,
            metadata=content.metadata,
            has_thumbnail=content.has_thumbnail(each.version.size),
            score=each.score,
            pages=tuple(_page(other, end) for other in islice(pages.values(), most_pages)),
            more_pages=len(pages) > most_pages,
        )


def _page(shown: VisibleEntry, end: int) -> PicturePage:
    capture, text = shown.page_captures[end], shown.entry.text
    return PicturePage(
        url=capture.url,
        timestamp=capture.timestamp,
        title=text.title,
        alt=text.words.alt,
        tooltip=text.words.title,
        caption=text.words.caption,
        nearby=text.words.nearby,
    )
