"""HLS playlists and DASH manifests, reduced to the rendition that is archived.

A player that saw them all would switch to one that is not. pywb's rewriters keep the highest
bandwidth, which is what our crawler stores, but other tools store whichever one was played.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from archiver.access.view import LookupPurpose
from archiver.errors import Blocked, NotArchived, UsageError
from archiver.extract import dash, hls
from archiver.model.capture import Capture
from archiver.urls import normalize
from archiver.view import View
from replay.wayback.rewrite.urls import ArchivalUrlRewriter

_MAX_BYTES = 1 << 20
#: How many renditions of one playlist are looked for in the archive.
_MAX_PROBES = 40
_VARIANT = re.compile(
    r"^#EXT-X-STREAM-INF:.*+\n(?:\s*+#(?!EXT-X-STREAM).*+\n)*+\s*+(\S++).*+\n?", re.M
)
_HLS_LINK = re.compile(r'^(?!#)\S++|(?<=URI=")[^"\n]++', re.M)
_REPRESENTATION = re.compile(
    r"<Representation\b[^<>]*+(?:(?<=/)>|>(?:[^<]++|<(?!/?Representation[\s>]))*+</Representation>)"
)
_ADAPTATION_SET = re.compile(r"<AdaptationSet\b|\Z")
_BANDWIDTH = re.compile(r"""[:,\s]bandwidth=["']?(\d{1,18})""", re.I)
_Rendition = re.Match[str]


def is_playlist(capture: Capture) -> bool:
    is_named = capture.url.partition("?")[0].endswith((".m3u8", ".mpd"))
    is_typed = capture.mime.endswith(("mpegurl", "/dash+xml"))
    return (is_typed or (is_named and capture.mime != "text/html")) and (
        capture.size or 0
    ) <= _MAX_BYTES


def rewrite_playlist(
    body: bytes, capture: Capture, view: View, url_rewriter: ArchivalUrlRewriter | None
) -> bytes:
    """`url_rewriter` is for a browser's own player, whose requests wombat does not see."""
    text = body.decode("utf-8", "surrogateescape")
    if "#EXTM3U" in text[:10]:
        variants = list(_VARIANT.finditer(text))
        share = partial(_share_of_variant, view, capture)
        text = _without(text, _unwanted(variants, share, _MAX_PROBES))
        if url_rewriter:
            text = _HLS_LINK.sub(lambda link: url_rewriter.rewrite(link[0], "oe_"), text)
    else:
        text = _reduced_manifest(text, view, capture)
    return text.encode("utf-8", "surrogateescape")


def _reduced_manifest(text: str, view: View, capture: Capture) -> str:
    groups, start = [], 0
    for end in _ADAPTATION_SET.finditer(text):
        groups.append(list(_REPRESENTATION.finditer(text, start, end.start())))
        start = end.start()

    def share(rendition: _Rendition) -> float:
        alone = _without(
            text, (each for group in groups for each in group if each is not rendition)
        )
        links = dash.links(alone.encode("utf-8", "surrogateescape"), capture.url)
        return _share_archived(view, capture, [link.url for link in links])

    probes = _MAX_PROBES // max(sum(len(group) > 1 for group in groups), 1)
    return _without(text, (each for group in groups for each in _unwanted(group, share, probes)))


def _unwanted(
    renditions: list[_Rendition], share: Callable[[_Rendition], float], probes: int
) -> list[_Rendition]:
    """All but the one that is most wholly archived and, of equals, has the highest bandwidth."""
    if len(renditions) < 2:
        return []
    ranked = sorted(renditions, key=_bandwidth, reverse=True)
    best, most = ranked[0], 0.0
    for rendition in ranked[:probes]:
        if (archived := share(rendition)) > most:
            best, most = rendition, archived
        if most == 1:
            break
    return [rendition for rendition in renditions if rendition is not best]


def _bandwidth(rendition: _Rendition) -> int:
    found = _BANDWIDTH.search(rendition[0])
    return int(found[1]) if found else 0


def _share_of_variant(view: View, master: Capture, variant: _Rendition) -> float:
    playlist = _archived(view, master, variant[1])
    if not playlist or (playlist.size or 0) > _MAX_BYTES:
        return 0
    with view.open(playlist) as response:
        text = b"".join(response.body()).decode("utf-8-sig", "replace")
    return _share_archived(view, playlist, [link.url for link in hls.links(text, playlist.url)])


def _share_archived(view: View, playlist: Capture, segments: Sequence[str]) -> float:
    """Judged by a few segments, from the first to the last."""
    sample = {segments[(len(segments) - 1) * step // 4] for step in range(5) if segments}
    return sum(bool(_archived(view, playlist, link)) for link in sample) / max(len(sample), 1)


def _archived(view: View, playlist: Capture, link: str) -> Capture | None:
    with suppress(NotArchived, Blocked, UsageError):
        url = normalize(link, playlist.url) or ""
        capture = view.nearest(url, playlist.timestamp, purpose=LookupPurpose.EMBED)
        return capture if (capture.status or 200) < 400 and not capture.is_waiting else None
    return None


def _without(text: str, renditions: Iterable[_Rendition]) -> str:
    pieces, copied = [], 0
    for rendition in renditions:
        pieces.append(text[copied : rendition.start()])
        copied = rendition.end()
    return "".join(pieces) + text[copied:]
