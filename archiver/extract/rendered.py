"""Adds the text that a browser showed to the text of a page's source."""

import re
from collections.abc import Iterable
from dataclasses import replace

from archiver.extract.text import MAX_TITLE_LENGTH, TextFields, normalize_line, normalize_lines

_WORD = re.compile(r"\w+")


def with_rendered(source: TextFields, rendered: Iterable[tuple[str, bool]]) -> TextFields:
    """Each of `rendered` is a text, and whether its first line is the page's title.

    Only lines with a word that the source lacks are added, so its menus stay apart from its body.
    """
    known = set(_WORD.findall(f"{source.body} {source.menus}".casefold()))
    title, added = "", dict[str, None]()
    for text, has_title in rendered:
        if has_title:
            first, _, text = text.partition("\n")
            title = title or normalize_line(first)[:MAX_TITLE_LENGTH]
        for line in normalize_lines(text).split("\n"):
            if not known.issuperset(_WORD.findall(line.casefold())):
                added[line] = None
    # The longer part first, since a snippet starts there when it has no word of the query.
    parts = sorted((source.body, "\n".join(added)), key=len, reverse=True)
    return replace(source, title=title or source.title, body="\n".join(filter(None, parts)))
