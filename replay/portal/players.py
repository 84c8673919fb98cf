"""Playing audio and video from the results, through replay."""

from collections.abc import Iterable

from archiver.search.results.types import Hit
from replay.common.urls import PublicUrls
from replay.portal.theme import PAGE_POLICY

#: The types that current browsers play. The others are opened or downloaded by their link.
PLAYABLE = frozenset(
    {f"audio/{name}" for name in ("mpeg", "aac", "mp4", "ogg", "flac", "wav", "webm", "mpegurl")}
    | {"video/mp4", "video/quicktime", "video/webm", "application/vnd.apple.mpegurl"}
)


def headers(hits: Iterable[Hit], links: PublicUrls) -> dict[str, str]:
    """A page with a player may load media from replay, and still nothing else from there."""
    if not any(hit.mime in PLAYABLE for hit in hits):
        return {}
    policy = f"{PAGE_POLICY}; media-src {links.replay_frame_source}; frame-ancestors 'none'"
    return {"Content-Security-Policy": policy}
