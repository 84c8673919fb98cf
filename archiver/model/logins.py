"""A login to a site: the secrets that go with each request to it."""

from dataclasses import dataclass, field
from enum import StrEnum

#: The reason of the access rule that hides what a crawl captured with a login.
LOGIN_RULE_REASON = "Captured with a login"


class LoginKind(StrEnum):
    """What a login mainly consists of."""

    FORM = "form"
    BASIC = "basic"
    COOKIES = "cookies"
    HEADERS = "headers"


@dataclass(frozen=True, slots=True, kw_only=True)
class LoginCookie:
    """A cookie from a cookies.txt file, or from the browser that filled in a login form."""

    name: str
    value: str = field(repr=False)
    #: With a leading dot if it also goes to the hosts under it.
    domain: str
    path: str = "/"
    is_secure: bool = False
    is_http_only: bool = False
    #: Seconds since 1970. None if it lasts for the session.
    expires: int | None = None

    def goes_to(self, site: str) -> bool:
        """Whether a browser would send it to the host `site`, or to any under it."""
        host = self.domain.lstrip(".")
        return is_under(host, site) or (self.domain.startswith(".") and is_under(site, host))


@dataclass(frozen=True, slots=True, kw_only=True)
class Login:
    """The secrets for one site, and how they are used."""

    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    #: The page whose form takes those two. With none, they go by HTTP Basic authentication.
    form_url: str | None = None
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    cookies: tuple[LoginCookie, ...] = field(default=(), repr=False)
    #: Whether it is sent over http. If None, only to a host that has no https. Only if True is it
    #: sent despite a certificate that is not valid.
    allow_http: bool | None = None
    #: Text that pages show only to a visitor who is not signed in.
    signed_out_text: str = ""
    #: Whether the public may see what is captured with it.
    is_public: bool = False

    @property
    def kind(self) -> LoginKind:
        if self.username or self.password:
            return LoginKind.FORM if self.form_url else LoginKind.BASIC
        return LoginKind.COOKIES if self.cookies else LoginKind.HEADERS


def is_under(host: str, site: str) -> bool:
    """Whether `host` is `site` or one of its subdomains."""
    return host == site or host.endswith(f".{site}")
