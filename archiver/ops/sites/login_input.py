"""Checks a login as a user gives it. No message quotes a secret."""

from dataclasses import replace

from archiver.errors import UsageError
from archiver.model.logins import Login, LoginCookie
from archiver.settings.sites import check_header
from archiver.translation import _
from archiver.urls import has_public_suffix, normalize, registered_domain


def parse_headers(text: str) -> dict[str, str]:
    """One `Name: value` a line."""
    headers = {}
    for line in filter(str.strip, text.splitlines()):
        name, colon, value = line.partition(":")
        if not colon:
            raise UsageError(_("Write each header on a line, like this: X-Api-Key: value"))
        check_header(name.strip(), value.strip())
        headers[name.strip()] = value.strip()
    return headers


def checked_login(site: str, login: Login) -> Login:
    """The login with its form's address normalized, and any Cookie header made into cookies."""
    if has_public_suffix(site) and registered_domain(f"any.{site}") == f"any.{site}":
        raise UsageError(
            _("The sites under %(site)s have different owners, so it can have no login.", site=site)
        )
    if login.form_url and not (login.username and login.password):
        raise UsageError(_("A login form needs a user name and a password."))
    if login.username and not login.password:
        raise UsageError(_("Give the password too."))
    if not (login.password or login.cookies or login.headers):
        raise UsageError(_("Give a user name and a password, cookies or a header."))
    if login.form_url:
        typed = login.form_url.strip()
        typed, _mark, route = (typed if "://" in typed else f"https://{typed}").partition("#")
        if not (url := normalize(typed)):
            raise UsageError(_("Write the form's address like https://example.pt/login."))
        allow_http = url.startswith("http:") if login.allow_http is None else login.allow_http
        if url.startswith("http:") and not allow_http:
            raise UsageError(_("The login is for https only, but its form's address is http."))
        login = replace(login, form_url=f"{url}#{route}" if route else url, allow_http=allow_http)
    pairs = (
        pair.strip().partition("=")
        for name, value in login.headers
        if name.lower() == "cookie"
        for pair in value.split(";")
    )
    cookies = (LoginCookie(name=n, value=value, domain=f".{site}") for n, _is, value in pairs if n)
    headers = tuple(header for header in login.headers if header[0].lower() != "cookie")
    return replace(login, headers=headers, cookies=(*login.cookies, *cookies))


def http_choice(typed_site: str) -> bool | None:
    """`Login.allow_http` for a site as it was typed, with or without a scheme."""
    return {"http": True, "https": False}.get(typed_site.strip().lower().partition("://")[0])
