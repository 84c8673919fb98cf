"""All that a visitor sees is read through a `View`."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from archiver.access.view import CaptureView
from archiver.model.rules import AccessFilter
from archiver.storage.storage import Storage

if TYPE_CHECKING:
    from archiver.search import Searcher, SearchIndex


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

    def check_health(self) -> None:
        """Raises unless the store and the search engine answer. The catalog made the gate."""
        self.check_store()
        self.search.count("health")
