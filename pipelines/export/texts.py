"""The words of pages and documents, one JSON object a line."""

import json
from typing import BinaryIO

from archiver.archive import Archive
from archiver.errors import Damaged, Missing
from archiver.extract.extraction import Extractor
from pipelines.export.counts import ExportCounts
from pipelines.export.selection import ExportSelection

_NO_WORDS = ("image/", "video/", "audio/", "font/")


def write_texts(
    archive: Archive, choice: ExportSelection, file: BinaryIO, _name: str, counts: ExportCounts
) -> None:
    content = document = None
    with Extractor(archive.settings.index) as extractor:
        for capture in choice:
            has_page = capture.status in (200, 203, None) and not capture.mime.startswith(_NO_WORDS)
            if not (has_page and counts.admits(capture)):
                continue
            try:
                # The captures of one URL come together, and most repeat the one before.
                if content != (capture.sha256, capture.mime):
                    with choice.view.open(capture) as response:
                        charset = response.head.charset
                        document = extractor.read(response.body(), capture.mime, charset)
                    content = (capture.sha256, capture.mime)
            except (Damaged, Missing) as error:
                counts.fail(capture, error)
                continue
            if document and (text_fields := document.text_fields):
                row = {
                    "url": capture.url,
                    "timestamp": capture.timestamp,
                    "crawl": capture.crawl,
                    "mime": document.mime,
                    "sha256": capture.sha256,
                    "language": document.language,
                    "title": text_fields.title,
                    "text": "\n".join(filter(None, (text_fields.body, text_fields.menus))),
                }
                file.write(_line(row))
                counts.captures += 1


def _line(row: dict[str, str | None]) -> bytes:
    # Some readers of JSON lines would split at these.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    return json.dumps(row, ensure_ascii=False).translate(breaks).encode(errors="replace") + b"\n"
