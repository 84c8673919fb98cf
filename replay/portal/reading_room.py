"""The list of pages that can be read only in the reading room."""

from flask import Blueprint

from replay.common.context import context
from replay.portal import parameters
from replay.portal.searching import requested_filters, requested_query
from replay.portal.theme import render

PAGES_AT_ONCE = 25
LAST_PAGE = 40

pages = Blueprint("reading_room", __name__)


@pages.get("/reading-room")
def listing() -> str:
    page = parameters.page(LAST_PAGE)
    found = context().view.listed.search(
        requested_query(), offset=(page - 1) * PAGES_AT_ONCE, limit=PAGES_AT_ONCE + 1
    )
    return render(
        "reading_room.html",
        filters=requested_filters(),
        listed=found[:PAGES_AT_ONCE],
        page=page,
        more=len(found) > PAGES_AT_ONCE and page < LAST_PAGE,
    )
