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
}
SEARCHED = tuple(_TYPES)
NAMES = tuple(dict.fromkeys(name for name, _ in _TYPES.values()))


def short_name(mime: str) -> str:
    return _TYPES[mime][0]


def media_types(typed: str) -> set[str]:
    """Those meant by a short name, an extension, a media type or its part after the slash."""
    name = typed.lower().lstrip(".")
    return {mime for mime, names in _TYPES.items() if name in (*names, mime, mime.split("/")[1])}
