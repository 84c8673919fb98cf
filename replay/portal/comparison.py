"""The text of two versions of a URL, compared."""

from bisect import bisect_left

from flask import Blueprint

from archiver.changes.diff import TextDiff
from archiver.model.capture import Selection
from archiver.urls import key_ranges
from replay.common.context import context
from replay.portal import parameters
from replay.portal.error_pages import find_or_abort
from replay.portal.theme import render
from replay.portal.timeline import Timeline

_NEIGHBOURS = 100

pages = Blueprint("comparison", __name__)


@pages.get("/compare")
def compare() -> str:
    """The captures nearest to dates `a` and `b`; by default the latest, and the version before."""
    view, url = context().view, parameters.url()
    second = find_or_abort(url, parameters.capture_date("b"))
    if at := parameters.capture_date("a"):
        first = find_or_abort(url, at)
    else:
        previous, following = view.neighbours(second)
        if not previous:
            return render("first_version.html", capture=second, following=following)
        first = previous
    old, new = sorted((first, second), key=lambda capture: capture.timestamp)
    timeline = Timeline.read(view, Selection(keys=key_ranges(url)))
    return render(
        "compare.html",
        old=old,
        new=new,
        choices=_choices(timeline, old.at, new.at),
        difference=TextDiff.between(view.search.text(old), view.search.text(new)),
    )


def _choices(timeline: Timeline, *chosen: str) -> list[str]:
    """The versions near the chosen ones, and each month's last, from which the rest are near."""
    starts = sorted(version.first.at for version in timeline.versions)
    choices = {*chosen, *{start[:6]: start for start in starts}.values()}
    for timestamp in chosen:
        index = bisect_left(starts, timestamp)
        choices.update(starts[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS])
    return sorted(choices, reverse=True)
