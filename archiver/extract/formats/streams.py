"""Whether an HLS playlist is of audio or of video."""

import re

from archiver.extract.formats import detection

AUDIO_HLS = "audio/mpegurl"
_CODECS = re.compile(r'CODECS="([^"]*+)"')
_AUDIO_CODECS = ("mp4a", "ac-3", "ec-3", "opus", "flac", "mp3")
_AUDIO_SEGMENT = re.compile(r"^[^#].*\.(?:aac|mp3|m4a)(?:\?|\s*$)", re.M)


def media_type(playlist: str) -> str:
    """An HLS playlist is taken for video, unless its codecs or its segments are those of audio."""
    codecs = [name.strip().lower() for x in _CODECS.findall(playlist) for name in x.split(",")]
    if codecs:
        is_audio = all(name.startswith(_AUDIO_CODECS) for name in codecs)
    else:
        is_audio = bool(_AUDIO_SEGMENT.search(playlist))
    return AUDIO_HLS if is_audio else detection.HLS
