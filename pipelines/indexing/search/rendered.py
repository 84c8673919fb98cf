"""Adds to a page's document the text that a browser showed."""

from collections.abc import Sequence
from typing import Any

from archiver.access.view import CaptureView
from archiver.extract import language
from archiver.extract.rendered import with_rendered
from archiver.extract.text import TextFields
from archiver.model.capture import Capture
from archiver.model.rules import UNRESTRICTED
from archiver.settings.indexing import IndexSettings
from archiver.storage.storage import Storage


def rendered_document(
    storage: Storage, document: dict[str, Any], records: Sequence[Capture], settings: IndexSettings
) -> dict[str, Any]:
    """`document` is a row of the `documents` table, and `records` are the capture's texts."""
    source = TextFields(
        title=document["title"] or "", body=document["text"] or "", menus=document["menus"] or ""
    )
    texts = CaptureView(storage, UNRESTRICTED).read_texts(records, settings.max_characters)
    shown = with_rendered(source, texts).cut(settings.max_characters)
    detected = document["language"]
    if len(shown.body) > 2 * len(source.body):
        detected = language.of_text(shown.body, detected, settings.language_detector)
    return document | {"title": shown.title, "text": shown.body, "language": detected}
