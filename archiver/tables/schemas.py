"""The columns of each table. The manual repeats their descriptions."""

from enum import StrEnum

import pyarrow as pa

_TEXT, _FLAG, _SMALL, _LARGE = pa.string(), pa.bool_(), pa.int32(), pa.int64()
#: Always UTC. With no zone attached, no reader turns it into its own local time.
_TIME = pa.timestamp("ms")


def _schema(*columns: tuple[str, pa.DataType, str]) -> pa.Schema:
    return pa.schema(pa.field(name, kind, metadata={"about": text}) for name, kind, text in columns)


#: Names that begin with url_, fetch_, content_ or warc_ follow Common Crawl's columnar index.
CAPTURES = _schema(
    ("url", _TEXT, "As the record has it."),
    ("url_normalized", _TEXT, "Its WHATWG form, with no fragment or session id."),
    ("url_surtkey", _TEXT, "Its SURT key."),
    ("url_protocol", _TEXT, "`http` or `https`."),
    ("url_host_name", _TEXT, "The site."),
    ("url_host_tld", _TEXT, "The last label of the host, with no dot; null for an IP address."),
    ("url_host_registered_domain", _TEXT, "By the Public Suffix List, private suffixes included."),
    ("url_path", _TEXT, "The path."),
    ("url_query", _TEXT, "Without the `?`; null if there is none."),
    ("timestamp", _TEXT, "14 digits, UTC."),
    ("fetch_time", _TIME, "The same moment."),
    ("fetch_status", _SMALL, "For a revisit, that of the full response that it stands for."),
    ("fetch_redirect", _TEXT, "The absolute target of a redirect."),
    ("method", _TEXT, "The request's method."),
    ("scope", _TEXT, "`core`, `seed`, `linked`, `embed` or `support`; null if another tool's."),
    ("revisit", _FLAG, "Whether the body lies in another record."),
    ("content_digest", _TEXT, "SHA-1 of the payload as sent, in base 32."),
    ("content_sha256", _TEXT, "Of the decoded body; null while a revisit lacks its original."),
    ("content_size", _LARGE, "Decoded bytes."),
    ("content_mime_type", _TEXT, "The media type that the server declared."),
    ("content_mime_detected", _TEXT, "The media type that the bytes show."),
    ("content_charset", _TEXT, "The encoding that the text is really in."),
    ("content_truncated", _TEXT, "Why the body was cut short, if it was."),
    ("language", _TEXT, "The ISO 639 code of the text's language; null if unknown."),
    ("noindex", _FLAG, "Whether a robots meta tag or header hides it from search."),
    ("document", _TEXT, "Its row in `documents`; null if it has none."),
    ("http_server", _TEXT, "The Server header."),
    ("http_last_modified", _TEXT, "The Last-Modified header, as sent."),
    ("last_modified", _TIME, "That header as a time; null if it cannot be read."),
    ("warc_filename", _TEXT, "The file's key in the store."),
    ("warc_record_offset", _LARGE, "Where the record starts."),
    ("warc_record_length", _LARGE, "The record's stored bytes."),
)

_WRITTEN_LINK = pa.struct(
    [("href", _TEXT), ("kind", _TEXT), ("anchor", _TEXT), ("nofollow", _FLAG)]
)

DOCUMENTS = _schema(
    ("document", _TEXT, "Names one body under one declared type."),
    ("content_sha256", _TEXT, "Of the decoded body."),
    ("content_mime_type", _TEXT, "The declared media type."),
    ("content_mime_detected", _TEXT, "The media type that the bytes show."),
    ("charset_declared", _TEXT, "The encoding that the header or the page declares."),
    ("content_charset", _TEXT, "The encoding that the text is really in."),
    ("language", _TEXT, "The language of the text; null if unknown."),
    ("language_declared", _TEXT, "The page's `lang` attribute."),
    ("title", _TEXT, "The title."),
    ("headings", _TEXT, "Headings and emphasis."),
    ("meta", _TEXT, "The description and keywords."),
    ("text", _TEXT, "The visible text, without menus."),
    ("menus", _TEXT, "The text of menus, headers, footers, closed panels and `noscript`."),
    ("text_size", _LARGE, "Bytes of all visible text in UTF-8; null for a type with no text."),
    ("noindex", _FLAG, "Whether a robots meta tag hides it from search."),
    ("nofollow", _FLAG, "Whether a robots meta tag forbids following its links."),
    ("doctype", _TEXT, "A page's doctype; null if it has none."),
    ("images", _SMALL, "A page's `img` elements."),
    ("images_without_alt", _SMALL, "Those with no `alt` attribute."),
    ("scripts", _SMALL, "A page's `script` elements."),
    ("base", _TEXT, "A page's `base` address, as written."),
    (
        "links",
        pa.list_(_WRITTEN_LINK),
        "As written: `href`, `kind`, `anchor`, `nofollow`. The kinds `media` and `media-part` are "
        "only here: a recording with the words around it, then its subtitles.",
    ),
    ("error", _TEXT, "Why its text could not be taken out."),
    ("url", _TEXT, "The capture that it was read from."),
    ("warc_filename", _TEXT, "That capture's file."),
    ("warc_record_offset", _LARGE, "Where its record starts."),
)

LINKS = _schema(
    ("source_url", _TEXT, "The `url` of the capture that holds the link."),
    ("source_surtkey", _TEXT, "Its SURT key."),
    ("source_host", _TEXT, "Its site."),
    ("timestamp", _TEXT, "That capture's time."),
    ("target_url", _TEXT, "Where the link points, in normal form."),
    ("target_surtkey", _TEXT, "Its SURT key."),
    ("target_host", _TEXT, "Its site."),
    (
        "kind",
        _TEXT,
        "`link`, `refresh`, `frame`, `embed`, `sitemap`, or a `guess` or `guessed-link` from a "
        "script or a `data-` attribute.",
    ),
    ("embed", _FLAG, "Whether the source needs the target in order to render."),
    ("anchor", _TEXT, "The link's text."),
    ("nofollow", _FLAG, "Whether it is marked nofollow."),
)

FETCHES = _schema(
    ("url", _TEXT, "What was asked for, or refused."),
    ("url_host_name", _TEXT, "Its site."),
    ("fetch_time", _TIME, "When."),
    ("outcome", _TEXT, "`captured`, `duplicate`, `refused` or `failed`."),
    ("reason", _TEXT, "The scope reason, the rule that refused, or the kind of failure."),
    ("via", _TEXT, "The URL that led here; null for a seed."),
    ("hop", _TEXT, "The kind of that link, as one of Heritrix's hop letters."),
    ("depth", _SMALL, "Links from a seed."),
    ("fetch_status", _SMALL, "The HTTP status."),
    ("content_mime_type", _TEXT, "The declared media type."),
    ("size", _LARGE, "Bytes on the wire."),
    ("content_digest", _TEXT, "SHA-1 of the payload as sent, in base 32."),
    ("duration", _SMALL, "Milliseconds; null if no request went out."),
    ("address", _TEXT, "The IP address connected to."),
    ("language", _TEXT, "The language by which the page was judged."),
    ("notes", _TEXT, "Remarks, separated by commas."),
)


class Table(StrEnum):
    """The names of the Parquet tables."""

    CAPTURES = "captures"
    DOCUMENTS = "documents"
    LINKS = "links"
    FETCHES = "fetches"

    @property
    def schema(self) -> pa.Schema:
        return _SCHEMAS[self]


_SCHEMAS = dict(zip(Table, (CAPTURES, DOCUMENTS, LINKS, FETCHES), strict=True))
