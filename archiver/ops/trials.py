"""Trial crawls. An access rule hides one from the public until a curator keeps or discards it."""

from collections.abc import Sequence

from archiver.access.rulebook import Rulebook
from archiver.errors import NotArchived
from archiver.model.crawl import Crawl
from archiver.model.rules import AccessRule

#: The reason of a trial's rule, by which it is told from other rules on the same crawl.
REASON = "A trial crawl that has not been kept"
KEPT, DISCARDED = "Kept", "Discarded"


def on_trial(rulebook: Rulebook) -> set[str]:
    """The names of the crawls."""
    return {rule.crawl for rule in _rules(rulebook) if rule.crawl}


def with_patches(rulebook: Rulebook, crawls: Sequence[Crawl]) -> set[str]:
    """The names of the crawls on trial, and of their patches."""
    names = on_trial(rulebook)
    uids = {crawl.uid for crawl in crawls if crawl.name in names}
    return names | {crawl.name for crawl in crawls if crawl.patch_of in uids}


def discarded(rulebook: Rulebook, crawls: Sequence[Crawl]) -> set[str]:
    """The names of discarded trials whose records remain, as one with exclusions does."""
    rules = (r for r in rulebook.rules() if r.reason == REASON and r.lifted_reason == DISCARDED)
    lifted = {rule.crawl: rule.lifted or "" for rule in rules}
    return {crawl.name for crawl in crawls if crawl.started <= lifted.get(crawl.name, "")}


def begin(rulebook: Rulebook, crawl: str, author: str) -> None:
    """Call it before the crawl stores anything."""
    rulebook.block(crawl=crawl, reason=REASON, author=author)


def require(rulebook: Rulebook, crawl: str) -> None:
    if crawl not in on_trial(rulebook):
        raise NotArchived(
            f"No crawl named {crawl!r} is on trial. To list a collection's crawls: "
            "archiver collections show NAME"
        )


def end(rulebook: Rulebook, crawl: str, outcome: str, author: str) -> None:
    """Lift the trial's rule. Any other rule on the crawl stays in force."""
    require(rulebook, crawl)
    own = [rule for rule in _rules(rulebook) if rule.crawl == crawl]
    rulebook.end(own, reason=outcome, author=author)


def _rules(rulebook: Rulebook) -> list[AccessRule]:
    return [rule for rule in rulebook.rules() if rule.reason == REASON and not rule.lifted]
