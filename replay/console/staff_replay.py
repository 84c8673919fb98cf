"""Seeing captures that the public may not. The console only frames them, from another host."""

from dataclasses import replace
from itertools import islice
from urllib.parse import urlsplit

from flask import Blueprint, Response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.routing import PathConverter

from archiver.errors import NotArchived, Unavailable, UsageError
from archiver.model.capture import Capture, Selection
from archiver.model.rules import Visitor
from archiver.model.staff import Role
from archiver.ops.takedown import resolve_address
from archiver.translation import _
from archiver.urls import Match, typed_url
from replay.common.clients import TrustedProxies
from replay.common.passes import PassHolder
from replay.common.urls import PublicUrls
from replay.console.context import console, field, form_error
from replay.console.roles import current_user, requires
from replay.wayback.replay_url import LINK_MODE, MAIN_MODE, PREFIX, ReplayUrl
from replay.wayback.selection import (
    corrected_base,
    is_redirect,
    link_timestamp,
    redirect_target,
    select_capture,
)

_LISTED_PAGES = 50
_MAX_READ = 1000
#: Browsers keep the cookies of these names apart, though all are this machine.
_OTHER_LOOPBACK = {"127.0.0.1": "localhost", "::1": "localhost", "localhost": "127.0.0.1"}

pages = Blueprint("staff_replay", __name__)


class _ArchivedUrlConverter(PathConverter):
    regex = r"[\s\S]+"
    part_isolating = False


pages.record_once(lambda state: state.app.url_map.converters.update(archived=_ArchivedUrlConverter))


@pages.get("/view")
@requires(Role.CURATOR)
def open_page() -> ResponseReturnValue:
    """Go to a URL's capture near a date, or in a crawl. With a crawl alone, list its pages."""
    view, url, crawl = console().views.unrestricted, field("url"), field("crawl") or None
    try:
        if not url:
            found = view.pages(Selection.typed(crawl=crawl), _LISTED_PAGES) if crawl else []
            return _form(found)
        url = resolve_address(view, console().settings.serve, url, None)[0]
        capture = _in_crawl(url, crawl) if crawl else view.find(url, field("at") or None)
    except (NotArchived, UsageError) as error:
        return form_error(str(error), _form)
    return redirect(_own_links().banner(capture.url, capture.at))


@pages.get("/web/<archived:_rest>", merge_slashes=False)
@requires(Role.CURATOR)
def framed(_rest: str) -> ResponseReturnValue:
    """The portal's banner has the same addresses, so its script follows links here too."""
    address = ReplayUrl.parse(request.environ["RAW_URI"].partition(PREFIX)[2])
    view, own = console().views.unrestricted, _own_links()
    if address.mode == LINK_MODE:
        return redirect(own.banner(address.url, link_timestamp(view, address)))
    capture = select_capture(view, address := replace(address, mode=""))
    if is_redirect(capture):
        return redirect(own.banner(*redirect_target(view, address, capture)))
    if corrected := corrected_base(address, capture):
        return redirect(own.banner(*corrected))
    if not address.timestamp:
        return redirect(own.banner(capture.url, capture.at))
    links = console().passes.issue(_holder()).links
    page = render_template(
        "staff_frame.html",
        capture=capture,
        is_public=console().views.for_visitor(Visitor()).access_filter.admits(capture),
        src=links.replay(typed_url(address.url), address.at, MAIN_MODE),
        neighbours=view.neighbours(capture),
        address=lambda each: own.banner(each.url, each.at),
    )
    policy = (
        f"default-src 'self'; frame-src {links.replay_frame_source}; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    )
    return Response(page, headers={"Content-Security-Policy": policy})


def _in_crawl(url: str, crawl: str) -> Capture:
    """The capture at the given timestamp, or else the crawl's last."""
    selection = Selection.typed(url, match=Match.EXACT, crawl=crawl)
    found = list(islice(console().views.unrestricted.captures(selection, reverse=True), _MAX_READ))
    if not found:
        raise NotArchived(_("The crawl %(name)s did not capture that address.", name=crawl))
    return next((each for each in found if each.timestamp == field("at")), found[0])


def _form(found: list[Capture] | None = None) -> str:
    own = _own_links()
    return render_template(
        "staff_view.html",
        crawls=[crawl.name for crawl in console().storage.crawls()[::-1]],
        found=[(capture, own.banner(capture.url, capture.at)) for capture in found or ()],
    )


def _own_links() -> PublicUrls:
    """Paths on the console, whatever its origin."""
    return PublicUrls(request.script_root, "")


def _holder() -> PassHolder:
    settings = console().settings
    if settings.console.url and settings.console.replay_url:
        bases = settings.console.url, settings.console.replay_url
    elif other := _OTHER_LOOPBACK.get(urlsplit(request.host_url).hostname or ""):
        bases = request.host_url.rstrip("/"), f"http://{other}:{console().passes.port}"
    else:
        raise Unavailable(
            _(
                "Archived pages run their own scripts, so they need another host name than the "
                "console’s. Set console.replay_url to one, and start the console again."
            )
        )
    address = TrustedProxies(settings.serve.trusted_proxies).client_of(request.environ).address
    return PassHolder(current_user().author, str(address), *bases)
