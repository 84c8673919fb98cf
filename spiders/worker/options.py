"""The options of one process's part in a crawl."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from archiver.model.progress import CrawlProgress
from spiders.frontier.previous_captures import PreviousCaptures
from spiders.scope.rules import FetchRole
from spiders.seeds.passwords import SiteCredential


@dataclass(slots=True)
class RunOptions:
    """What the command gives a worker: its output, its deadline and what is not in the catalog."""

    say: Callable[[str], None]
    show: Callable[[CrawlProgress], None]
    #: By the monotonic clock.
    deadline: float = float("inf")
    #: Only in a refresh.
    previous: PreviousCaptures | None = None
    #: An earlier crawl's PageRank by URL hash, for the `pagerank` order.
    ranks: Mapping[int, float] = field(default_factory=dict)
    #: The passwords given in seeds. They are never stored.
    credentials: tuple[SiteCredential, ...] = ()
    #: Only in a save: the reason, if any, why it may not fetch a URL.
    refuses: Callable[[str, FetchRole], str | None] | None = None
    #: Called often. It becomes true at Ctrl-C.
    must_stop: Callable[[], bool] = lambda: False
    _said: set[str] = field(default_factory=set)

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)
