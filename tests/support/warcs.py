"""WARC files written by warcio, and archives filled from them without a crawl."""

import io
import tempfile
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path

from warcio.statusandheaders import StatusAndHeaders
from warcio.timeutils import timestamp_to_iso_date
from warcio.utils import Digester
from warcio.warcwriter import WARCWriter

from pipelines import ingest
from tests.support import jobs


@dataclass
class Page:
    url: str
    #: As sent: already compressed or chunked, if `headers` say so. Text is sent as UTF-8.
    body: str | bytes = b""
    timestamp: str = "20200101000000"
    status: int = 200
    mime: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    #: Makes this a revisit record, whose body is that page's.
    revisit_of: "Page | None" = None
    scope: str | None = None

    @property
    def payload(self):
        if self.revisit_of:
            return self.revisit_of.payload
        return self.body.encode() if isinstance(self.body, str) else self.body


def write_warc(path, pages, *, gzip=True):
    with Path(path).open("wb") as file:
        writer = WARCWriter(file, gzip=gzip, warc_version="1.1")
        for page in pages:
            writer.write_record(_record(writer, page))
    return Path(path)


def _record(writer, page):
    if page.url.startswith("urn:"):
        fields = {"WARC-Date": timestamp_to_iso_date(page.timestamp)}
        fields |= {"Archiver-Scope": page.scope} if page.scope else {}
        block, length = io.BytesIO(page.payload), len(page.payload)
        return writer.create_warc_record(page.url, "resource", block, length, page.mime, fields)
    headers = {"Content-Type": page.mime} if page.mime else {}
    if "Transfer-Encoding" not in page.headers:
        headers["Content-Length"] = str(len(page.payload))
    reason = next((known.phrase for known in HTTPStatus if known == page.status), "")
    pairs = list((headers | page.headers).items())
    head = StatusAndHeaders(f"{page.status} {reason}", pairs, protocol="HTTP/1.1")
    fields = {"WARC-Date": timestamp_to_iso_date(page.timestamp)}
    if page.scope:
        fields["Archiver-Scope"] = page.scope
    if original := page.revisit_of:
        digest = Digester("sha1")
        digest.update(page.payload)
        date = timestamp_to_iso_date(original.timestamp)
        return writer.create_revisit_record(page.url, str(digest), original.url, date, head, fields)
    payload = io.BytesIO(page.payload)
    return writer.create_warc_record(
        page.url, "response", payload, len(page.payload), "", fields, http_headers=head
    )


def import_files(archive, *paths, **options):
    """Import in this process, without indexing, and return each file's outcome."""
    return list(ingest.run(jobs.executor(archive), ingest.plan(archive.storage, paths, **options)))


def add_pages(archive, crawl, pages, *, series=None, index=False):
    """Put pages in the archive as one file of the named crawl, which may exist already."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_warc(Path(folder, "pages.warc.gz"), pages)
        (outcome,) = import_files(archive, path, crawl=crawl, series=series)
    assert not outcome.problems, outcome.problems
    if index:
        from pipelines import indexing

        indexing.index(archive.storage, archive.settings)
