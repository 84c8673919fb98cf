"""The text of LaTeX source."""

import re
from functools import cache
from typing import Any

from archiver.extract.text import TextFields

#: pylatexenc is slow, and this is a long book.
_MAX_LENGTH = 2_000_000
_SECTIONS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")
_ARGUMENTS = {"href": "{{", "caption": "[{", "title": "[{", "author": "[{"}
#: Marks the title and the headings in the converted text.
_TITLE, _HEADING = "\x01", "\x02"
_PLACEHOLDER = re.compile(r"<(?:cit\.|ref)>|< g r a p h i c s >|[\x01\x02]")


def text_fields(source: str) -> TextFields:
    parsing, converter = _converter()
    text = converter.latex_to_text(source[:_MAX_LENGTH], latex_context=parsing)
    titles, headings = (text.split(mark)[1::2] for mark in (_TITLE, _HEADING))
    return TextFields(
        title=_PLACEHOLDER.sub("", next(iter(titles + headings), "")),
        body=_PLACEHOLDER.sub("", text),
        headings=_PLACEHOLDER.sub("", " ".join(headings)),
    )


@cache
def _converter() -> tuple[Any, Any]:
    """By default it would drop the title and the authors, and set headings in capitals."""
    from pylatexenc import latex2text, latexwalker, macrospec

    parsing = latexwalker.get_default_latex_context_db()
    arguments = [macrospec.MacroSpec(name, spec) for name, spec in _ARGUMENTS.items()]
    parsing.add_context_category("search", macros=arguments, prepend=True)
    written = dict.fromkeys(_SECTIONS, f"\n{_HEADING}%(3)s{_HEADING}\n")
    written |= {"title": f"\n{_TITLE}%(2)s{_TITLE}\n", "author": "\n%(2)s\n", "maketitle": ""}
    written |= {"href": "%(2)s", "caption": "\n%(2)s\n", "today": ""}
    written |= dict.fromkeys(("texttt", "textsf", "mbox"), "%s")
    context = latex2text.get_default_latex_context_db()
    macros = [latex2text.MacroTextSpec(name, text) for name, text in written.items()]
    context.add_context_category("search", macros=macros, prepend=True)
    return parsing, latex2text.LatexNodes2Text(context)
