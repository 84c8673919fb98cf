"""A request as Chromium sends it to the recording proxy, and the crawl's decision on it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from spiders.fetch.forwarded import ForwardedRequest

Headers = tuple[tuple[str, str], ...]

#: Without these the server sends the whole resource, which is what the archive needs.
_PARTIAL = ("range", "if-range", "if-none-match", "if-modified-since")
#: The crawler names itself, its languages and the codings that every replay tool reads.
_REPLACED = ("user-agent", "accept-language", "accept-encoding")


@dataclass(frozen=True, slots=True)
class BrowserRequest:
    """One request made by a page, a frame or a worker."""

    method: str
    #: As the browser wrote it, with any session id.
    spelled: str
    #: Normalized.
    url: str
    headers: Headers
    body: bytes

    def header(self, name: str) -> str | None:
        """The value of the header whose name, in lower case, is `name`."""
        return next((value for key, value in self.headers if key.lower() == name), None)

    @property
    def is_navigation(self) -> bool:
        """Whether it loads a page or a frame. `Sec-Fetch-Mode` would tell only over https."""
        return self.header("upgrade-insecure-requests") is not None

    @property
    def is_from_browser(self) -> bool:
        """Whether Chromium made it for its own purposes, and not because the page needs it."""
        if self.is_navigation:
            return self.header("sec-purpose") is not None
        is_report = self.header("content-type") == "application/csp-report"
        return is_report or self.header("sec-fetch-site") == "none"

    def forwarded(self, standard_headers: Headers, cookies: str | None = None) -> ForwardedRequest:
        """The request to send to the site. `standard_headers` are those of a plain fetch."""
        dropped = {*_PARTIAL, *_REPLACED, *(["cookie"] if cookies else [])}
        if (self.header("accept") or "").startswith("image/avif"):
            # Or servers would convert their pictures to newer formats.
            dropped.add("accept")
        kept = [
            (name, value)
            for name, value in self.headers
            if name.lower() not in dropped and not name.lower().startswith("sec-ch-")
        ]
        if cookies:
            pairs = f"{cookies}; {self.header('cookie') or ''}".split(";")
            latest = {pair.strip().partition("=")[0]: pair.strip() for pair in pairs}
            kept.append(("Cookie", "; ".join(filter(None, latest.values()))))
        given = {name.lower() for name, _ in kept}
        added = [(name, value) for name, value in standard_headers if name.lower() not in given]
        return ForwardedRequest(self.method, self.spelled, (*added, *kept), self.body)


@dataclass(frozen=True, slots=True)
class Admission:
    """Permission to send a request, and how to send it."""

    private_ok: bool = False
    #: The most bytes to download, given the response's media type.
    longest_body: Callable[[str], int] | None = None
    #: The Cookie header of the session that the crawl holds with the site.
    cookies: str | None = None


#: Admits a request for a normalized URL, or gives None. It is asked before anything is sent.
RequestPolicy = Callable[[str], Awaitable[Admission | None]]
