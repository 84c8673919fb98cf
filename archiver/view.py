"""The views through which visitors read captures and search results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from archiver.access.collections import CollectionView
from archiver.access.other_archives import RemoteFilter
from archiver.access.rulebook import Rulebook
from archiver.access.view import CaptureView
from archiver.model.rules import UNRESTRICTED, AccessFilter, Restriction, Visitor
from archiver.storage.storage import Storage

if TYPE_CHECKING:
    from archiver.search import Searcher, SearchIndex
    from archiver.search.pictures.searcher import PictureSearcher
    from archiver.search.results.listing import ListedPages


class View(CaptureView):
    """The captures and the search results that one visitor may see."""

    def __init__(
        self,
        storage: Storage,
        access_filter: AccessFilter,
        search_index: Callable[[], "SearchIndex"],
    ) -> None:
        super().__init__(storage, access_filter)
        # Called on first use: search takes long to import.
        self._search_index = search_index

    @cached_property
    def search(self) -> "Searcher":
        from archiver.search import Searcher

        return Searcher(self._search_index(), self.access_filter)

    @cached_property
    def pictures(self) -> "PictureSearcher":
        from archiver.search.pictures.searcher import PictureSearcher

        return PictureSearcher(self._search_index(), self.access_filter)

    @cached_property
    def listed(self) -> "ListedPages":
        from archiver.search.results.listing import ListedPages

        return ListedPages(self._search_index(), self.access_filter)

    @property
    def collections(self) -> CollectionView:
        return CollectionView(self._storage, self)

    @property
    def remote_filter(self) -> RemoteFilter:
        return RemoteFilter(self._storage, self.access_filter)

    def check_health(self) -> None:
        """Raise unless the store and search respond. Making the view has checked the catalog."""
        self.check_store()
        self.search.count("health")


@dataclass(frozen=True, slots=True)
class ViewFactory:
    """Makes a `View` for each visitor, from the access rules in force."""

    storage: Storage
    #: Both are called on first use, so that making the factory opens and imports nothing.
    rulebook: Callable[[], Rulebook]
    search_index: Callable[[], "SearchIndex"]

    def for_visitor(self, visitor: Visitor) -> View:
        """What the rules let this visitor see now. Make a new view for each request."""
        return View(self.storage, self.rulebook().access_filter(visitor), self.search_index)

    def without_blocked(self) -> View:
        """All but what a takedown or an embargo hides: also trials, and the reading room's."""
        public = self.rulebook().access_filter(Visitor()).conditions
        blocked = tuple(each for each in public if each.restriction is Restriction.BLOCKED)
        return View(self.storage, AccessFilter(blocked, privileged=True), self.search_index)

    @property
    def unrestricted(self) -> View:
        """The operator's view, to which no rule applies."""
        return View(self.storage, UNRESTRICTED, self.search_index)
