"""Settings and logins for single sites.

These forms start no command to save, so no secret is in a command's arguments, folder or output.
"""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from archiver.errors import NotArchived, UsageError
from archiver.model.logins import Login
from archiver.ops.sites.cookie_files import MAX_BYTES, read_cookies
from archiver.ops.sites.editing import SiteEditor
from archiver.ops.sites.login_input import http_choice, parse_headers
from archiver.ops.sites.profiles import login_profile, site_profile, site_profiles, site_table
from archiver.settings.sites import site_name
from archiver.translation import _
from archiver.urls import normalize
from replay.console.auth import operator
from replay.console.context import audit, console, field, form_error, run_command

pages = Blueprint("sites", __name__)

_DECIMALS = ("min_delay", "delay_factor", "max_delay")
_COUNTS = ("max_pages_per_site", "max_embeds_per_site", "max_depth", "max_browser_pages_per_site")
_WORDS = ("robots", "browser", "user_agent")


@pages.get("/sites")
def listing() -> str:
    profiles = site_profiles(console().storage, console().settings).values()
    return render_template("sites.html", profiles=sorted(profiles, key=lambda p: not p.problem))


@pages.get("/site")
def site() -> str:
    name, storage, settings = _name(), console().storage, console().settings
    others = {n: each for n, each in site_profiles(storage, settings).items() if n != name}
    profile = site_profile(storage, settings, name)
    earlier = profile.record.login.allow_http if profile.record.login else None
    return render_template(
        "site.html",
        profile=profile,
        is_https_only=False in (earlier, http_choice(field("host"))),
        inherited=site_table(settings, others).crawl(name),
        login_above=login_profile(others, name),
    )


@pages.post("/site/settings")
def save_settings() -> ResponseReturnValue:
    def save(editor: SiteEditor) -> None:
        values: dict[str, Any] = {
            **{key: field(key).replace(",", ".") for key in _DECIMALS},
            **{key: field(key) for key in (*_COUNTS, *_WORDS)},
            "exclude": [line.strip() for line in field("exclude").splitlines() if line.strip()],
            "headers": parse_headers(field("open_headers")),
        }
        # What archive.toml sets is shown, but not sent.
        sent = {"headers" if key == "open_headers" else key for key in request.form}
        editor.set({key: value or None for key, value in values.items() if key in sent})

    return _edit("change site settings", save) or _saved()


@pages.post("/site/login")
def record_login() -> ResponseReturnValue:
    def save(editor: SiteEditor) -> None:
        file = request.files.get("cookies")
        raw, name = (file.read(MAX_BYTES + 1), file.filename or "") if file else (b"", "")
        login = Login(
            username=field("username"),
            # Spaces may be part of a password.
            password=request.form.get("password", ""),
            # The page offers the last login's form again, which cookies alone do not need.
            form_url=None if name and not field("username") else field("form_url") or None,
            headers=tuple(parse_headers(field("headers")).items()),
            cookies=read_cookies(name, raw, editor.site) if name else (),
            allow_http={"never": False, "always": True}.get(field("http")),
            signed_out_text=field("signed_out_text"),
            is_public=field("access") == "public",
        )
        editor.record_login(login)

    return _edit("record site login", save) or check_login()


@pages.post("/site/check")
def check_login() -> ResponseReturnValue:
    page = normalize(field("page")) or _name()
    return run_command(["sites", "check", "--", page], site, ".site", host=_name())


@pages.post("/site/remove")
def remove() -> ResponseReturnValue:
    only_login = field("what") == "login"
    action = "remove site login" if only_login else "remove site settings"
    return _edit(action, lambda editor: editor.remove(only_login=only_login)) or _saved()


def _name() -> str:
    try:
        return site_name(field("host"))
    except UsageError:
        raise UsageError(_("That is not the name of a site. Write it like example.pt.")) from None


def _edit(action: str, change: Callable[[SiteEditor], None]) -> ResponseReturnValue | None:
    """None if the change was made; else the page again, with the error."""
    name, storage, settings = _name(), console().storage, console().settings
    try:
        change(SiteEditor(storage, settings, name, operator(), field("reason"), field("agreed_by")))
    except (UsageError, NotArchived) as error:
        return form_error(str(error), site)
    audit(action, name)
    return None


def _saved() -> ResponseReturnValue:
    return redirect(url_for(".site", host=_name(), saved=1), 303)
