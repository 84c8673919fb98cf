"""Exporting the text of pages and documents as JSON Lines."""

import json
from typing import BinaryIO

from archiver.errors import Damaged, Missing
from archiver.extract.extraction import Extractor
from archiver.extract.rendered import with_rendered
from archiver.model.renderings import texts
from archiver.settings.indexing import IndexSettings
from pipelines.export.counts import ExportCounts
from pipelines.export.selection import ExportSelection

_TYPES_WITHOUT_TEXT = ("image/", "video/", "audio/", "font/")


def write_texts(
    selection: ExportSelection, settings: IndexSettings, file: BinaryIO, counts: ExportCounts
) -> None:
    content = document = None
    with Extractor(settings) as extractor:
        for capture in selection:
            may_have_text = capture.status in (200, 203, None) and not capture.mime.startswith(
                _TYPES_WITHOUT_TEXT
            )
            if not (may_have_text and counts.admits(capture)):
                continue
            try:
                # The captures of one URL come together, and most repeat the one before.
                if content != (capture.sha256, capture.mime):
                    with selection.view.open(capture) as response:
                        charset = response.head.charset
                        document = extractor.read(response.body(), capture.mime, charset)
                    content = (capture.sha256, capture.mime)
                records = texts(selection.view.renderings(capture))
                shown = list(selection.view.read_texts(records, settings.max_characters))
            except (Damaged, Missing) as error:
                counts.fail(capture, error)
                continue
            if document and (text_fields := document.prose):
                text_fields = with_rendered(text_fields, shown) if shown else text_fields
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
                file.write(_json_line(row))
                counts.captures += 1


def _json_line(row: dict[str, str | None]) -> bytes:
    # Some readers of JSON lines would split at these characters.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    return json.dumps(row, ensure_ascii=False).translate(breaks).encode(errors="replace") + b"\n"
