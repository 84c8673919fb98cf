"""The state of one public request. Routes read the archive only through its view."""

from collections.abc import Callable

from flask import request

from archiver.model.rules import Visitor
from archiver.settings import Settings
from archiver.view import View
from replay.common.errors import RateLimited
from replay.common.urls import PublicUrls

KEY = "archiver.context"


class RequestContext:
    """A request's visitor, view, public URLs and rate limit."""

    def __init__(
        self,
        view_for: Callable[[Visitor], View],
        settings: Settings,
        visitor: Visitor,
        links: PublicUrls,
        wait: Callable[[], int],
    ) -> None:
        self._view_for = view_for
        self._wait = wait
        self._view: View | None = None
        self.settings = settings
        self.visitor = visitor
        self.links = links
        #: The `route` label in the request metrics.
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
            self._view = self._view_for(self.visitor)
        return self._view

    @property
    def is_privileged(self) -> bool:
        """Whether the reply may hold what the public may not see."""
        return self._view is not None and self._view.access_filter.privileged


def context() -> RequestContext:
    """The context of the request that Flask is handling."""
    current: RequestContext = request.environ[KEY]
    return current
