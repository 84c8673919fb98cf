"""One request's way into the archive. Routes hold this, and never the archive itself."""

from collections.abc import Callable

from flask import request

from archiver.archive import Archive
from archiver.model.rules import Visitor
from archiver.view import View
from replay.common.errors import RateLimited
from replay.common.urls import PublicUrls

KEY = "archiver.visit"


class RequestContext:
    def __init__(
        self, archive: Archive, visitor: Visitor, links: PublicUrls, wait: Callable[[], int]
    ) -> None:
        self._archive = archive
        self._wait = wait
        self._view: View | None = None
        self.settings = archive.settings
        self.visitor = visitor
        self.links = links
        #: What the request is counted under.
        self.route = "other"

    def check_rate(self) -> None:
        """Count this request against its client's limit."""
        if seconds := self._wait():
            raise RateLimited(seconds)

    # Not a cached_property, which in Python 3.11 makes all threads wait for one slow catalog call.
    @property
    def view(self) -> View:
        """What the access rules let this visitor see. Raises if they cannot be read."""
        if self._view is None:
            self._view = self._archive.view(self.visitor)
        return self._view

    @property
    def is_privileged(self) -> bool:
        """Whether the reply may hold what the public may not see."""
        return self._view is not None and self._view.access_filter.privileged


def visit() -> RequestContext:
    """The visit that Flask is now answering."""
    current: RequestContext = request.environ[KEY]
    return current
