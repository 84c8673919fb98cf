"""The media types that are searched, and their short names for `type:`."""

_MICROSOFT = "application/vnd.openxmlformats-officedocument"
_OASIS = "application/vnd.oasis.opendocument"

#: media type: (short name, extension)
_TYPES = {
    "text/html": ("html", "htm"),
    "application/xhtml+xml": ("html", "xhtml"),
    "application/pdf": ("pdf", "pdf"),
    "application/msword": ("word", "doc"),
    f"{_MICROSOFT}.wordprocessingml.document": ("word", "docx"),
    "application/vnd.ms-excel": ("excel", "xls"),
    f"{_MICROSOFT}.spreadsheetml.sheet": ("excel", "xlsx"),
    "application/vnd.ms-powerpoint": ("powerpoint", "ppt"),
    f"{_MICROSOFT}.presentationml.presentation": ("powerpoint", "pptx"),
    f"{_OASIS}.text": ("opendocument", "odt"),
    f"{_OASIS}.spreadsheet": ("opendocument", "ods"),
    f"{_OASIS}.presentation": ("opendocument", "odp"),
    "application/rtf": ("rtf", "rtf"),
    "application/epub+zip": ("epub", "epub"),
    "text/plain": ("text", "txt"),
    "text/csv": ("text", "csv"),
    "text/markdown": ("text", "md"),
    "text/tab-separated-values": ("text", "tsv"),
    "application/rss+xml": ("feed", "rss"),
    "application/atom+xml": ("feed", "atom"),
    # The index holds a short name as its place in `NAMES`, so new names go at the end.
    "audio/mpeg": ("audio", "mp3"),
    "audio/aac": ("audio", "aac"),
    "audio/mp4": ("audio", "m4a"),
    "audio/ogg": ("audio", "oga"),
    "audio/flac": ("audio", "flac"),
    "audio/wav": ("audio", "wav"),
    "audio/aiff": ("audio", "aif"),
    "audio/midi": ("audio", "mid"),
    "audio/webm": ("audio", "weba"),
    "audio/x-matroska": ("audio", "mka"),
    "audio/x-ms-wma": ("audio", "wma"),
    "audio/x-pn-realaudio": ("audio", "ra"),
    "audio/mpegurl": ("audio", "m3u8"),
    "video/mp4": ("video", "m4v"),
    "video/quicktime": ("video", "mov"),
    "video/webm": ("video", "webm"),
    "video/x-matroska": ("video", "mkv"),
    "video/ogg": ("video", "ogv"),
    "video/x-ms-wmv": ("video", "wmv"),
    "video/x-msvideo": ("video", "avi"),
    "video/x-flv": ("video", "flv"),
    "video/mpeg": ("video", "mpg"),
    "application/vnd.rn-realmedia": ("video", "rm"),
    "application/vnd.apple.mpegurl": ("video", "m3u8"),
    "application/dash+xml": ("video", "mpd"),
    "text/vtt": ("subtitles", "vtt"),
    "application/x-subrip": ("subtitles", "srt"),
    "text/x-ssa": ("subtitles", "ass"),
    "application/ttml+xml": ("subtitles", "ttml"),
    "application/postscript": ("postscript", "ps"),
    "application/x-tex": ("latex", "tex"),
    "application/xml": ("xml", "xml"),
    "image/svg+xml": ("svg", "svg"),
    "application/zip": ("archive", "zip"),
    "application/x-tar": ("archive", "tar"),
    "application/gzip": ("archive", "gz"),
    "application/x-bzip2": ("archive", "bz2"),
    "application/x-xz": ("archive", "xz"),
}
SEARCHED = tuple(_TYPES)
NAMES = tuple(dict.fromkeys(name for name, _ in _TYPES.values()))
#: Audio and video.
RECORDINGS = frozenset(mime for mime, (name, _) in _TYPES.items() if name in ("audio", "video"))


def short_name(mime: str) -> str:
    return _TYPES[mime][0]


def media_types(typed: str) -> set[str]:
    """Those meant by a short name, an extension, a media type or its part after the slash."""
    name = typed.lower().lstrip(".")
    return {mime for mime, names in _TYPES.items() if name in (*names, mime, mime.split("/")[1])}
