"""One request's way into the archive. Routes hold this, and never the archive itself."""

from collections.abc import Callable
from functools import cached_property

from flask import request

from archiver.access import Visitor
from archiver.archive import Archive
from archiver.view import View
from replay.links import Links
from replay.problems import TooFast

KEY = "archiver.visit"


class Visit:
    def __init__(
        self, archive: Archive, visitor: Visitor, links: Links, wait: Callable[[], int]
    ) -> None:
        self._archive = archive
        self._wait = wait
        self.settings = archive.settings
        self.visitor = visitor
        self.links = links
        #: What the request is counted under.
        self.route = "other"

    def check_rate(self) -> None:
        """Count this request against its client's limit."""
        if seconds := self._wait():
            raise TooFast(seconds)

    @cached_property
    def view(self) -> View:
        """What the access rules let this visitor see. Raises if they cannot be read."""
        return self._archive.view(self.visitor)

    @property
    def is_privileged(self) -> bool:
        """Whether the reply may hold what the public may not see."""
        return "view" in self.__dict__ and self.view.gate.privileged


def visit() -> Visit:
    """The visit that Flask is now answering."""
    current: Visit = request.environ[KEY]
    return current
