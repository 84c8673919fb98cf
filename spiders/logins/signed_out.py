"""The signs that a site treats the crawler as a visitor who is not signed in."""

import re
from urllib.parse import urlsplit

from archiver.extract.parsing import parse
from archiver.model.logins import Login
from archiver.model.renderings import PAGE_TYPES
from spiders.fetch.result import HttpExchange

_LOGIN_PAGE = re.compile(
    r"[/.=](?:(?:wp-)?log[-_]?[io]n|sign[-_]?in|sso|entrar|iniciar[-_]?ses(?:sao|ion)|"
    r"connexion|anmelden|accedi|inloggen)(?:$|[/.?&;])",
    re.I,
)
_MAX_PAGE = 5_000_000


def asks_for_login(login: Login, exchange: HttpExchange) -> bool:
    """Whether the site sent a 401, or a redirect to its login page, in place of the resource."""
    if exchange.status == 401:
        return True
    target = exchange.head.redirect(exchange.url)
    return bool(target and _is_login_page(login, target)) and not _is_login_page(
        login, exchange.url
    )


def shows_signed_out_text(login: Login, exchange: HttpExchange) -> bool:
    head = exchange.head
    if not login.signed_out_text or head.mime not in PAGE_TYPES:
        return False
    page = parse(exchange.content(_MAX_PAGE), head.mime, head.charset)
    return has_text(page.text, login.signed_out_text)


def has_text(text: str, wanted: str) -> bool:
    return " ".join(wanted.casefold().split()) in " ".join(text.casefold().split())


def _is_login_page(login: Login, url: str) -> bool:
    form = re.split("[?#]", login.form_url or "")[0]
    # A form on the home page would make every redirect to that page look like a refusal.
    is_own_page = bool(urlsplit(form).path.strip("/"))
    return (is_own_page and url.partition("?")[0] == form) or bool(_LOGIN_PAGE.search(url))
