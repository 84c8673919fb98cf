"""`archiver sites`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import plain, print_json, print_table, say, suggestion
from archiver.errors import ArchiverError, NotArchived, UsageError
from archiver.model import dates
from archiver.model.logins import Login, LoginKind
from archiver.model.staff import Author
from archiver.ops.sites.cookie_files import read_cookies
from archiver.ops.sites.editing import SiteEditor, record_check
from archiver.ops.sites.login_input import http_choice, parse_headers
from archiver.ops.sites.profiles import (
    SiteProfile,
    login_profile,
    site_profile,
    site_profiles,
    site_table,
)
from archiver.settings.loading import parse_value
from archiver.settings.manual import toml_value
from archiver.settings.sites import site_name
from archiver.storage.login_key import FILE_NAME
from archiver.urls import normalize
from archiver.userfiles.text import decode_text, read_bytes, read_text

sites = typer.Typer()

Site = Annotated[str, typer.Argument(help="A host, with all under it.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why.")]
AgreedBy = Annotated[str, typer.Option(metavar="TEXT", help="Who agreed to it.")]


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@sites.callback(invoke_without_command=True)
def listing(context: typer.Context, as_json: AsJson = False) -> None:
    """Give one site its own settings, or a login.

    With no subcommand, list such sites. A change also reaches the crawls that are running.
    """
    if context.invoked_subcommand:
        return
    archive = open_archive(context)
    profiles = site_profiles(archive.storage, archive.settings).values()
    if as_json:
        for profile in profiles:
            print_json(_as_object(profile))
    elif profiles:
        rows = ((p.site, _pairs(p.values), _login_state(p), p.reason) for p in profiles)
        print_table(("site", "settings", "login", "reason"), rows)
    else:
        say("No site has settings. To give some: archiver sites set SITE KEY=VALUE --reason TEXT")


@sites.command()
def show(context: typer.Context, site: Site, as_json: AsJson = False) -> None:
    """Show a site's settings, the state of its login, and every change."""
    archive = open_archive(context)
    profile = site_profile(archive.storage, archive.settings, site_name(site))
    changes = profile.record.changes
    if profile.is_empty and not changes:
        raise NotArchived(f"{profile.site} has no settings of its own.")
    if as_json:
        print_json(_as_object(profile) | {"changes": changes})
        return
    print(plain(f"Settings: {_pairs(profile.values) or 'none'}"))
    print(plain(f"Login: {_login_state(profile) or 'none'}. {profile.problem or ''}".strip()))
    rows = (
        (dates.readable(c.time), c.author, _pairs(c.values), c.reason, c.agreed_by) for c in changes
    )
    print_table(("when", "who", "change", "reason", "agreed by"), rows)


@sites.command("set")
def set_values(
    context: typer.Context,
    site: Site,
    pairs: Annotated[
        list[str],
        typer.Argument(metavar="KEY=VALUE", help="Such as min_delay=10. KEY= removes one."),
    ],
    reason: Reason,
    agreed_by: AgreedBy = "",
) -> None:
    """Change a site's delay, robots policy, budgets or use of the browser."""
    values = {}
    for key, equals, text in (pair.partition("=") for pair in pairs):
        if not equals:
            raise UsageError("Write each setting like this: min_delay=10")
        values[key.strip().removeprefix("crawl.")] = parse_value(text) if text.strip() else None
    editor = _editor(archive := open_archive(context), site, reason, agreed_by)
    editor.set(values)
    profile = site_profile(archive.storage, archive.settings, editor.site)
    say(plain(f"{editor.site}: {_pairs(profile.values) or 'no settings of its own'}"))


@sites.command()
def login(
    context: typer.Context,
    site: Site,
    reason: Reason,
    agreed_by: AgreedBy = "",
    username: Annotated[
        str, _option("NAME", "The password is then asked for, or read from standard input.")
    ] = "",
    form_url: Annotated[
        str | None, _option("URL", "The page of the login form; else HTTP Basic is used.")
    ] = None,
    cookies: Annotated[Path | None, _option("FILE", "A cookies.txt file.")] = None,
    headers: Annotated[Path | None, _option("FILE", "Lines such as X-Api-Key: value.")] = None,
    signed_out_text: Annotated[
        str, _option("TEXT", "What pages show only to a visitor who is not signed in.")
    ] = "",
    public: Annotated[
        bool, typer.Option("--public", help="Let the public see what is captured with it.")
    ] = False,
) -> None:
    """Record a login, encrypted. Write SITE with https:// to keep it off plain http altogether."""
    editor = _editor(archive := open_archive(context), site, reason, agreed_by)
    editor.record_login(
        Login(
            cookies=read_cookies(str(cookies), read_bytes(cookies), editor.site) if cookies else (),
            headers=tuple(parse_headers(read_text(headers)).items()) if headers else (),
            username=username,
            password=_password() if username else "",
            form_url=form_url,
            allow_http=http_choice(site),
            signed_out_text=signed_out_text,
            is_public=public,
        )
    )
    say(f"The login is recorded. To try it: {suggestion(archive, 'sites', 'check', editor.site)}")
    say(f"Its key, {FILE_NAME}, is not in the store. Back it up, and give it to other machines.")


@sites.command()
def check(
    context: typer.Context,
    site: Annotated[
        str, typer.Argument(help="The site, or the URL of a page that needs its login.")
    ],
) -> None:
    """Try a site's login, and archive nothing."""
    import uvloop

    from spiders.logins.check import check_login

    archive = open_archive(context)
    profiles = site_profiles(archive.storage, archive.settings)
    if (profile := login_profile(profiles, site_name(site))) is None:
        raise NotArchived(f"{site_name(site)} has no login. To record one: archiver sites login")
    url = normalize(site) if "://" in site else None
    try:
        table, secrets = site_table(archive.settings, profiles), profile.login(archive.root)
        uvloop.run(check_login(archive.settings, table, profile.site, secrets, url))
    except ArchiverError as error:
        record_check(archive.storage, profile.site, str(error))
        raise ArchiverError(plain(f"The login for {profile.site} failed. {error}")) from None
    record_check(archive.storage, profile.site, None)
    say(f"{profile.site} accepted the login.")
    if url is None and profile.login_kind is not LoginKind.FORM:
        say("Only its home page was tried, which may be open to all. Try a page that is not.")


@sites.command()
def remove(
    context: typer.Context,
    site: Site,
    reason: Reason,
    only_login: Annotated[bool, typer.Option("--login", help="Keep its settings.")] = False,
) -> None:
    """Remove a site's settings and login. What was captured with the login stays hidden."""
    editor = _editor(open_archive(context), site, reason, "")
    editor.remove(only_login=only_login)
    say(f"Removed {'the login' if only_login else 'the settings and login'} of {editor.site}.")


def _editor(archive: Archive, site: str, reason: str, agreed_by: str) -> SiteEditor:
    author = Author.of_process().name
    return SiteEditor(archive.storage, archive.settings, site_name(site), author, reason, agreed_by)


def _password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, err=True))
    return decode_text(sys.stdin.buffer.read()).partition("\n")[0]


def _pairs(values: dict[str, Any]) -> str:
    return " ".join(f"{k}={'' if v is None else toml_value(v)}" for k, v in values.items())


def _login_state(profile: SiteProfile) -> str:
    notes = (profile.login_kind, profile.is_public and "public", profile.problem and "failed")
    return ", ".join(note for note in notes if note)


def _as_object(profile: SiteProfile) -> dict[str, object]:
    return {
        "site": profile.site,
        "settings": profile.values,
        "login": profile.login_kind,
        "public": profile.is_public,
        "problem": profile.problem,
        "reason": profile.reason,
        "agreed_by": profile.agreed_by,
    }
