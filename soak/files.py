"""The files that the soak test imports, written by warcio, and the damage that it does."""

import gzip
import io
import random
import zipfile
from pathlib import Path

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from soak.pages import Page, html_page

_FILES, _PAGES = 16, 12


def write_imports(folder: Path, number: int, rng: random.Random) -> list[Page]:
    """Files of several formats.

    Each has a revisit of a page in another, earlier or later, and a whole copy of one picture.
    """
    folder.mkdir()
    sites = [f"http://old{number}-{file}.pt/" for file in range(_FILES)]
    picture = b"\x89PNG\r\n\x1a\n" + rng.randbytes(2000)
    contents = [
        [
            *(html_page(f"{site}p{n}.html", 0, (f"{site}p{n + 1}.html",)) for n in range(_PAGES)),
            Page(f"{site}logo.png", picture, "image/png"),
        ]
        for site in sites
    ]
    repeated = [pages[0] for pages in contents[5:] + contents[:5]]
    for file, (pages, again) in enumerate(zip(contents, repeated, strict=True)):
        form = rng.choice(["warc.gz", "warc.gz", "warc", "whole.warc.gz", "wacz"])
        path = folder / f"{file:02}.{form}"
        if form == "wacz":
            with zipfile.ZipFile(path, "w") as package:
                package.writestr("archive/a.warc.gz", _warc(pages[:5], [], is_gzip=True))
                package.writestr("archive/b.warc.gz", _warc(pages[5:], [again], is_gzip=True))
        else:
            data = _warc(pages, [again], is_gzip=form == "warc.gz")
            path.write_bytes(gzip.compress(data) if form == "whole.warc.gz" else data)
    return [page for pages in contents for page in pages] + repeated


def _warc(pages: list[Page], revisits: list[Page], *, is_gzip: bool) -> bytes:
    output, first, later = io.BytesIO(), "2010-01-01T00:00:00Z", "2011-01-01T00:00:00Z"
    writer = WARCWriter(output, gzip=is_gzip)
    for page in pages + revisits:
        fields = [("Content-Type", page.mime), ("Content-Length", str(len(page.body)))]
        head = StatusAndHeaders("200 OK", fields, protocol="HTTP/1.1")
        record = writer.create_warc_record(
            *(page.url, "response", io.BytesIO(page.body), len(page.body)),
            warc_headers_dict={"WARC-Date": first},
            http_headers=head,
        )
        if page in revisits:
            digest = record.rec_headers["WARC-Payload-Digest"]
            record = writer.create_revisit_record(
                page.url, digest, page.url, first, head, {"WARC-Date": later}
            )
        writer.write_record(record)
    return output.getvalue()


def archive_files(store: Path) -> list[Path]:
    """The WARC files, imported originals and manifests of a store."""
    found = (path for folder in ("warcs", "originals") for path in (store / folder).rglob("*"))
    return sorted(path for path in found if path.is_file() and path.suffix != ".unfinished")


def damage(store: Path, count: int, rng: random.Random) -> None:
    """Delete some files, cut some short, and change a byte in others."""
    paths = [path for path in archive_files(store) if path.stat().st_size]
    for path in rng.sample(paths, min(count, len(paths))):
        data = bytearray(path.read_bytes())
        how = rng.choice(["delete", "cut", "change"])
        if how == "delete":
            path.unlink()
        elif how == "cut":
            path.write_bytes(data[: len(data) // 2])
        else:
            data[len(data) // 2] = (data[len(data) // 2] + 1) % 256
            path.write_bytes(data)
