"""The text of two versions of a URL, compared."""

from flask import Blueprint

from archiver.capture import Selection
from archiver.urls import key_ranges
from replay.portal import parameters
from replay.portal.difference import Difference
from replay.portal.framing import nearest_or_problem
from replay.portal.look import render
from replay.portal.timeline import Timeline
from replay.visit import visit

_MOST_CHOICES = 1000

pages = Blueprint("comparison", __name__)


@pages.get("/compare")
def compare() -> str:
    """The captures nearest to dates `a` and `b`; by default the latest, and the version before."""
    view, url = visit().view, parameters.url()
    second = nearest_or_problem(url, parameters.date("b"))
    if at := parameters.date("a"):
        first = nearest_or_problem(url, at)
    else:
        first = view.neighbours(second)[0] or second
    old, new = sorted((first, second), key=lambda capture: capture.timestamp)
    versions = Timeline.read(view, Selection(keys=key_ranges(url))).versions[-_MOST_CHOICES:]
    choices = {version.first.timestamp for version in versions} | {old.timestamp, new.timestamp}
    return render(
        "compare.html",
        old=old,
        new=new,
        choices=sorted(choices, reverse=True),
        difference=Difference.between(view.search.text(old), view.search.text(new)),
    )
