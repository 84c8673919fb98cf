"""The archive's public URLs."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

from archiver.model.capture import Capture

_UNSAFE = re.compile(r"[^\w%/:=&?~+!$,;'@()*\[\]|^`{}.-]+", re.ASCII)


def header_safe(url: str) -> str:
    """Escape every character that could end a header, an attribute or a Link's brackets."""
    return _UNSAFE.sub(lambda found: quote(found[0], errors="surrogateescape"), url)


@dataclass(frozen=True, slots=True)
class PublicUrls:
    """Builds absolute links from the two origins, each given with no final slash."""

    portal_base: str
    replay_base: str

    @property
    def portal_origin(self) -> str:
        return "{}://{}".format(*urlsplit(self.portal_base))

    @property
    def replay_frame_source(self) -> str:
        """Replay's origin for a content security policy, which cannot hold an IPv6 address."""
        replay = urlsplit(self.replay_base)
        return f"{replay.scheme}://" + re.sub(r"\[.*\]", "*", replay.netloc)

    def portal(self, path: str = "/", **query: object) -> str:
        """A page or API of the portal. A parameter that is None is left out."""
        given = {name: value for name, value in query.items() if value is not None}
        return self.portal_base + path + (f"?{urlencode(given, doseq=True)}" if given else "")

    def replay(self, url: str, timestamp: str = "", mode: str = "") -> str:
        """A replay URL: `mp_` for no banner, `id_` for the bytes. With no date, the TimeGate."""
        when = f"{timestamp}{mode}/" if timestamp or mode else ""
        return f"{self.replay_base}/web/{when}{header_safe(url)}"

    def banner(self, url: str, timestamp: str, mode: str = "") -> str:
        """The portal's page that shows `replay(url, timestamp)` under the banner."""
        return f"{self.portal_base}/web/{timestamp}{mode}/{header_safe(url)}"

    def memento(self, capture: Capture, mode: str = "") -> str:
        return self.replay(capture.url, capture.at, mode)

    def timemap(self, url: str) -> str:
        return f"{self.replay_base}/web/timemap/link/{header_safe(url)}"
